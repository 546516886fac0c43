"""The report's HTML page. It holds its own pictures, and loads only its own overlay."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from robustsurg_deploy.analysis.charts import (
    clock,
    instruments_html,
    key_frame_html,
    timeline_html,
    views_html,
)
from robustsurg_deploy.analysis.key_frames import KeyFrame
from robustsurg_deploy.analysis.second_pass import Findings
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import KINDS, UNKNOWN_KIND
from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.renaming import renamed
from robustsurg_deploy.runtime.result import Result

CHARTS_STYLE, CHARTS_SCRIPT, SCRIPT = (
    Path(__file__).with_name(name).read_text("utf-8")
    for name in ("charts.css", "charts.js", "page.js")
)
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
.warning { border-left: 4px solid #ffbe28; background: #ffbe2822; padding: .5rem 1rem }
.player { position: sticky; top: 0; z-index: 1; background: Canvas }
video { width: 100%; max-height: 45vh; background: #000 }
.caption { margin: 0; padding-bottom: .3rem; font-size: .85rem }
output { margin: 0 .6em; font-variant-numeric: tabular-nums }
video[hidden] + .caption { display: none }
footer { margin-top: 2rem; font-size: .85rem; opacity: .75; overflow-wrap: anywhere }
"""


@dataclass(frozen=True)
class VideoLink:
    """Where the page looks for its overlay, and how it knows it from another recording's."""

    mark: str = ""
    folders: tuple[str, ...] = ()  # relative addresses; the video's name may be a patient's


@dataclass(frozen=True)
class Report:
    description: ModelDescription
    summary: dict[str, Any]
    findings: Findings
    key_frames: Sequence[KeyFrame]

    @cached_property
    def _namer(self) -> Namer:
        return Namer(self.description)

    @property
    def new_kinds(self) -> set[str]:
        """Those that a person gave, and the model lacks."""
        return {*self.summary["instruments"]} - {*self._namer.kinds, *KINDS, UNKNOWN_KIND}

    def renamed(self, result: Result) -> Result:
        """One of its run's results, under the final names and numbers."""
        is_usable = self.findings.usable.at(round(result.time, 6))  # as the first pass stores it
        identities = self.findings.tracks.identities(result) if is_usable else {}
        return renamed(result, identities, self._namer)

    def warnings(self) -> list[str]:
        summary = self.summary
        warnings = [f"Partial result: {summary['partial']}"] if summary["partial"] else []
        warnings += [f"About the input: {note}." for note in summary["warnings"]]
        if unfamiliar := summary["unfamiliar_frames"]:
            warnings.append(
                f"{unfamiliar} of {summary['frames']} frames are unlike the model's training data. "
                f"Do not trust their masks. The measures are of the {summary['usable_seconds']:.1f}"
                " seconds that are usable."
            )
        return warnings

    def charts(self, style: OverlayStyle) -> str:
        findings = self.findings
        overlay = Overlay(self.description, replace(style, blank_unfamiliar=False))
        classes = {index: self.description.classes[index] for index in overlay.class_ids}
        shown = {track for track in findings.tracks.all if overlay.shows_kind(track.name)}
        key_frames = "".join(
            key_frame_html(key, findings.tracks, shown, style)
            for key in self.key_frames
            if findings.usable.at(key.time)
        )
        return f"""<h2>What was in view</h2>{timeline_html(findings, classes)}{views_html(findings)}
<h2>Instruments</h2>{instruments_html(findings)}
<h2>Key frames</h2><div class="rs-frames">{key_frames or "No usable frame."}</div>"""

    def page(self, style: OverlayStyle, video: VideoLink) -> str:
        summary = self.summary
        title = escape(summary["title"])
        model = summary["model"]
        return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{STYLE}{CHARTS_STYLE}</style>
<h1>{title}</h1>
<p>{summary["frames"]} frames from {clock(summary["start"])} to {clock(summary["end"])}.
Research use only; not a medical device.</p>
{"".join(f'<p class="warning">{escape(warning)}</p>' for warning in self.warnings())}
<div class="player">
<video controls hidden data-begins="{summary["start"]}" data-seconds="{summary["seconds"]}"
data-frames="{summary["frames"]}" data-tag="{escape(summary["input"])}"
data-mark="{escape(video.mark)}" data-folders="{escape(json.dumps(video.folders))}"></video>
<p class="caption"><button data-step="-1" aria-label="One frame back">&minus;1</button>
<button data-step="1" aria-label="One frame forward">+1</button> <output></output>
Names in the video may differ from the final ones below.</p></div>
<p class="warning" role="alert" hidden></p>
<label>To go to a moment with a click, open the overlay video here: <input type="file"></label>
{self.charts(style)}
<footer>Model {escape(model["name"])} (SHA-256 {escape(model["sha256"])}), run with
{escape(summary["backend"])}. Text and all that surrounds the scope's picture are blacked
out of the key frames automatically. Look through them before you pass this page on.</footer>
<script>{CHARTS_SCRIPT}{SCRIPT}</script></html>
"""
