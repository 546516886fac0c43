"""The page's layout and controls. The files in scripts/ move the pictures."""

from html import escape
from typing import Any

import gradio as gr

from robustsurg_deploy.apps.routes.common import MAX_IMAGE_MB
from robustsurg_deploy.apps.visits import IDLE_LIMIT_S
from robustsurg_deploy.bench.timing import BUDGET_MS
from robustsurg_deploy.drawing.captions import class_title
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.drawing.paints import chosen_paints, paints_of
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.weights import MODEL_CARD, is_bundled

TITLE = "RobustSurg"
SIGN_OUT = '<button type="button" id="rs-sign-out">Sign out</button>'
KEPT = (
    f"for {IDLE_LIMIT_S // 60} minutes after this page closes, or until you clear or replace them"
)
REVIEW = """<div class="rs-transport">
<button type="button" data-act="toggle">Play</button>
<button type="button" data-act="back" aria-label="One frame back">&minus;1</button>
<button type="button" data-act="forward" aria-label="One frame forward">+1</button>
<input type="range" min="0" value="0" aria-label="Frame"><output></output></div>"""
COMPARE = """<div class="rs-compare"><canvas></canvas><canvas></canvas>
<input type="range" value="35" aria-label="Before and after"></div>"""


def header(has_password: bool) -> str:
    sign_out = SIGN_OUT if has_password else ""
    return f"""<header class="rs-header"><h1>{TITLE}</h1>
<p>Outlines organs and instruments in laparoscopic video.</p>
<strong>Research use only. Not a medical device.</strong>{sign_out}</header>"""


def panel(name: str, inside: str, under: str = "") -> str:
    """What it shows follows from its one state; see page.css."""
    return f"""<div id="rs-{name}" class="rs-panel" data-state="idle">
<div class="rs-view"><div class="rs-notices"><p class="rs-refusal" role="alert"></p>
<p class="rs-message" role="status"></p><div class="rs-warnings" role="status"></div></div>
<div class="rs-stage">{inside}<p class="rs-unfamiliar" role="status" hidden>This footage is unlike
what the model was trained on. Do not trust the overlay.</p></div>{under}
<div class="rs-caption"><p class="rs-name"></p><ul class="rs-legend"></ul></div></div>
<div class="rs-results"></div></div>"""


def picker(what: str, limit_mb: int, note: str) -> str:
    return f"""<label class="rs-drop" data-limit="{limit_mb}">
<input type="file" aria-label="Choose {what}">
<b>Drop {what} here, or click to choose one</b><span>Up to {limit_mb} MB. {note}</span></label>"""


def meters(segmenter: Segmenter) -> str:
    return f"""<dl class="rs-meters">
<div><dt>Frames a second</dt><dd id="rs-fps">-</dd></div>
<div><dt>Latency (budget {BUDGET_MS:g} ms)</dt>
<dd id="rs-latency" data-budget="{BUDGET_MS}">-</dd></div>
</dl><p class="rs-note">Running on {escape(str(segmenter.backend))}</p>"""


def model_card(segmenter: Segmenter) -> None:
    if is_bundled(segmenter.model_path):
        gr.Markdown(MODEL_CARD.read_text("utf-8"), latex_delimiters=[], elem_id="rs-card")
    else:
        gr.JSON(segmenter.description.model_dump(exclude={"familiarity", "views"}), label="Model")


def build_page(
    segmenter: Segmenter,
    source_name: str | None,
    max_upload_mb: int,
    has_password: bool,
) -> gr.Blocks:
    description = segmenter.description
    paints = paints_of(description)
    usual = [paints.index(each) for each in chosen_paints(description, None)]
    every = [paints.index(each) for each in chosen_paints(description, ["all"])]
    titles = [class_title(each.info) for each in paints]

    def button(text: str, action: str, primary: bool = False) -> None:
        control = gr.Button(
            text, variant="primary" if primary else "secondary", size="md", min_width=110
        )
        control.click(None, js=f"() => {{ robustsurg.{action}; }}")

    with gr.Blocks(title=TITLE, analytics_enabled=False) as page:
        gr.HTML(header(has_password), padding=False)
        with gr.Row():
            with gr.Column(scale=3, min_width=320), gr.Tabs():
                with gr.Tab("Video"):
                    with gr.Row(elem_classes="rs-buttons"):
                        button("Choose a recording", "choose('video')", primary=True)
                        button("Play the phantom", "video.play()")
                        button("Stop", "video.stop()")
                        button("Clear", "video.clear()")
                    note = f"The app keeps a copy of its pictures and the results {KEPT}."
                    inside = picker("a recording", max_upload_mb, note) + "<canvas></canvas>"
                    gr.HTML(panel("video", inside, REVIEW), padding=False)
                with gr.Tab("Live"):
                    with gr.Row(elem_classes="rs-buttons"):
                        button("Start the webcam", "live.webcam()", primary=True)
                        if source_name:
                            button(f"Show {source_name}", "live.source()")
                        button("Stop", "live.stop()")
                    hint = '<p class="rs-drop"><b>Start a camera to see it outlined</b></p>'
                    gr.HTML(panel("live", hint + "<canvas></canvas>"), padding=False)
                with gr.Tab("Image"):
                    with gr.Row(elem_classes="rs-buttons"):
                        button("Choose an image", "choose('image')", primary=True)
                        button("Clear", "image.clear()")
                    note = "PNG, JPEG, BMP, TIFF or WebP, up to 8192x4320 pixels."
                    gr.HTML(
                        panel("image", picker("an image", MAX_IMAGE_MB, note) + COMPARE),
                        padding=False,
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
                labels = gr.Checkbox(True, label="Name instruments")
                trails = gr.Checkbox(False, label="Draw trails")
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
        controls: list[Any] = [shown, rare, opacity, outlines, labels, trails, real_speed]
        changes = [control.change for control in controls]
        gr.on(changes, None, controls, js="(...values) => { robustsurg.restyle(...values); }")
        page.load(None, controls, controls, js="(...values) => robustsurg.begin(values)")
    return page
