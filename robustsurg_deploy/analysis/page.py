"""The report's HTML page. It holds its own pictures, and loads only the video beside it."""

import os
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

from robustsurg_deploy.analysis.activity import Activity
from robustsurg_deploy.analysis.charts import clock, instruments_html, timeline_html
from robustsurg_deploy.analysis.timeline import Timeline
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.pictures import as_data_address

CHARTS_STYLE, CHARTS_SCRIPT = (
    Path(__file__).with_name(name).read_text("utf-8") for name in ("charts.css", "charts.js")
)
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
.warning { border-left: 4px solid #ffbe28; background: #ffbe2822; padding: .5rem 1rem }
video { position: sticky; top: 0; width: 100%; max-height: 45vh; background: #000 }
footer { margin-top: 2rem; font-size: .85rem; opacity: .75; overflow-wrap: anywhere }
"""
SCRIPT = """
const video = document.querySelector("video"), start = Number(video.dataset.begins);
const chooser = document.querySelector("input");
const show = () => { video.hidden = false; chooser.parentNode.hidden = true; };
video.readyState ? show() : (video.onloadedmetadata = show);
video.ontimeupdate = () => markTime(start + video.currentTime);
chooser.onchange = () => { video.src = URL.createObjectURL(chooser.files[0]); };
onclick = (event) => {
  const time = clickedTime(event);
  if (time !== null) video.currentTime = time - start + 0.001;
};
"""


@dataclass(frozen=True)
class Report:
    description: ModelDescription
    summary: dict[str, Any]
    timeline: Timeline[Result]
    activity: Activity

    def warnings(self) -> list[str]:
        summary = self.summary
        warnings = [f"Partial result: {summary['partial']}"] if summary["partial"] else []
        warnings += [f"About the input: {note}." for note in summary["warnings"]]
        if unfamiliar := summary["unfamiliar_frames"]:
            warnings.append(
                f"{unfamiliar} of {summary['frames']} frames are unlike the model's training data. "
                "Do not trust their masks."
            )
        return warnings

    def charts(self, style: OverlayStyle) -> str:
        overlay = Overlay(self.description, replace(style, side_by_side=False, legend=False))
        shown = {index: self.description.classes[index] for index in overlay.class_ids}

        def picture(result: Result) -> str:
            painted = overlay.video_frame(result)
            return as_data_address(painted.preview, float(painted.pixel_aspect))

        key_frames = "".join(
            f'<button type="button" data-time="{key.time}"><img alt="" '
            f'src="{picture(key.content)}">'
            f"{clock(key.time)}, confidence {key.confidence:.0%}</button>"
            for key in self.timeline.key_frames
        )
        return f"""<h2>What was in view</h2>{timeline_html(self.timeline, self.activity, shown)}
<h2>Instruments</h2>{instruments_html(self.summary, self.activity)}
<h2>Key frames</h2><div class="rs-frames">{key_frames or "No familiar frame."}</div>"""

    def page(self, style: OverlayStyle, video_name: str | None) -> str:
        """The video is looked for in the page's folder and the one above, so no folder is named."""
        summary = self.summary
        start = self.timeline.start
        title = escape(summary["input"])
        model = summary["model"]
        places = []
        if video_name:
            quoted = quote(os.fsencode(video_name))
            places = [quoted, f"../{quoted}"]
        sources = "".join(f'<source src="{place}">' for place in places)
        return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{STYLE}{CHARTS_STYLE}</style>
<h1>{title}</h1>
<p>{summary["frames"]} frames from {clock(start)} to {clock(self.timeline.end)}.
Research use only; not a medical device.</p>
{"".join(f'<p class="warning">{escape(warning)}</p>' for warning in self.warnings())}
<video controls hidden data-begins="{start}">{sources}</video>
<label>To go to a moment with a click, open the overlay video here: <input type="file"></label>
{self.charts(style)}
<footer>Model {escape(model["name"])} (SHA-256 {model["sha256"]}), run with
{escape(summary["backend"])}. Key frames are not anonymised.</footer>
<script>{CHARTS_SCRIPT}{SCRIPT}</script></html>
"""
