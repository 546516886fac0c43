"""The page's layout and controls. player.js moves the pictures."""

from html import escape
from typing import Any

import gradio as gr

from robustsurg_deploy.bench.timing import BUDGET_MS
from robustsurg_deploy.drawing.captions import class_title
from robustsurg_deploy.drawing.overlay import OverlayStyle, shown_class_ids
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.server.routes import MAX_IMAGE_MB
from robustsurg_deploy.server.visits import Visits
from robustsurg_deploy.weights import FOLDER, MODEL_CARD

TITLE = "RobustSurg"
HEADER = f"""<header class="rs-header"><div><h1>{TITLE}</h1>
<p>Outlines organs and instruments in laparoscopic video.</p></div>
<strong>Research use only. Not a medical device.</strong></header>"""


def stage(name: str, inside: str) -> str:
    return f"""<div id="rs-{name}" class="rs-panel">
<div class="rs-stage">{inside}</div>
<p class="rs-message" role="alert" hidden></p>
<p class="rs-warning" role="status" hidden>This footage is unlike what the model was trained on.
Do not trust the overlay.</p><div class="rs-results"></div></div>"""


def picker(what: str, limit_mb: int) -> str:
    return f"""<label class="rs-drop" data-limit="{limit_mb}">
<input type="file" aria-label="Choose {what}">
<b>Drop {what} here, or click to choose one</b>
<span>Up to {limit_mb} MB. It is deleted once it has been read.</span></label>"""


def meters(segmenter: Segmenter) -> str:
    return f"""<dl class="rs-meters">
<div><dt>Frames a second</dt><dd id="rs-fps">-</dd></div>
<div><dt>Latency (budget {BUDGET_MS:g} ms)</dt>
<dd id="rs-latency" data-budget="{BUDGET_MS}">-</dd></div>
</dl><p class="rs-note">Running on {escape(str(segmenter.backend))}</p>"""


def model_card(segmenter: Segmenter) -> None:
    if segmenter.model_path.parent == FOLDER:
        gr.Markdown(MODEL_CARD.read_text("utf-8"), latex_delimiters=[], elem_id="rs-card")
    else:
        gr.JSON(segmenter.description.model_dump(exclude={"familiarity"}), label="Model")


def build_page(
    segmenter: Segmenter, visits: Visits, source_name: str | None, max_upload_mb: int
) -> gr.Blocks:
    description = segmenter.description
    usual, every = shown_class_ids(description, None), shown_class_ids(description, ["all"])
    titles = [class_title(info) for info in description.classes]

    def button(text: str, action: str, primary: bool = False) -> None:
        control = gr.Button(text, variant="primary" if primary else "secondary", size="md")
        control.click(None, js=f"() => {{ robustsurg.{action}; }}")

    def begin() -> dict[str, object]:
        classes = [
            (title, info.colour) for title, info in zip(titles, description.classes, strict=True)
        ]
        return {"token": visits.begin(), "classes": classes}

    with gr.Blocks(title=TITLE, analytics_enabled=False) as page:
        gr.HTML(HEADER, padding=False)
        with gr.Row():
            with gr.Column(scale=3, min_width=480), gr.Tabs():
                with gr.Tab("Video"):
                    with gr.Row():
                        button("Choose a recording", "choose('video')", primary=True)
                        button("Play the phantom", "play('video', 'phantom')")
                        button("Stop", "stop()")
                    players = "<canvas hidden></canvas><video controls hidden></video>"
                    gr.HTML(
                        stage("video", picker("a recording", max_upload_mb) + players),
                        padding=False,
                    )
                with gr.Tab("Live"):
                    with gr.Row():
                        button("Start the webcam", "webcam()", primary=True)
                        if source_name:
                            button(f"Show {source_name}", "play('live', 'source')")
                        button("Stop", "stop()")
                    hint = '<p class="rs-drop"><b>Start a camera to see it outlined</b></p>'
                    gr.HTML(stage("live", hint + "<canvas hidden></canvas>"), padding=False)
                with gr.Tab("Image"):
                    button("Choose an image", "choose('image')", primary=True)
                    slider = """<div class="rs-compare" hidden><canvas></canvas><canvas></canvas>
<input type="range" value="35" aria-label="Before and after"></div>"""
                    gr.HTML(
                        stage("image", picker("an image", MAX_IMAGE_MB) + slider), padding=False
                    )
                with gr.Tab("About the model"):
                    model_card(segmenter)
            with gr.Column(scale=1, min_width=260):
                gr.HTML(meters(segmenter), padding=False)
                shown = gr.CheckboxGroup(
                    [(titles[n], n) for n in usual],
                    value=usual,
                    label="Outline",
                    elem_classes="rs-classes",
                )
                opacity = gr.Slider(0, 1, OverlayStyle.opacity, step=0.05, label="Opacity")
                outlines = gr.Checkbox(True, label="Draw edges")
                real_speed = gr.Checkbox(True, label="Play recordings at real speed")
                with gr.Accordion(
                    "Classes that are not validated", open=False, visible=every != usual
                ):
                    rare = gr.CheckboxGroup(
                        [(titles[n], n) for n in every if n not in usual],
                        value=[],
                        container=False,
                        elem_classes="rs-classes",
                    )
        controls: list[Any] = [shown, rare, opacity, outlines, real_speed]
        changes = [page.load, *(control.change for control in controls)]
        gr.on(changes, None, controls, js="(...values) => { robustsurg.restyle(...values); }")
        visit = gr.JSON(visible=False)
        begun = page.load(begin, outputs=visit, queue=False, show_progress="hidden")
        begun.then(None, visit, js="(visit) => { robustsurg.begin(visit); }")
    return page
