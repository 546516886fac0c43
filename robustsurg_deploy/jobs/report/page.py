"""The report's HTML page. It holds its own pictures and loads nothing."""

import base64
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from robustsurg_deploy.arrays import Array
from robustsurg_deploy.description import ClassInfo, Colour
from robustsurg_deploy.drawing.captions import AMBER, class_title
from robustsurg_deploy.jobs.report.timeline import Timeline

WIDTH, LABEL_WIDTH, LANE = 1000, 230, 34
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0; overflow-wrap: anywhere }
.warning { border-left: 4px solid #ffbe28; background: #ffbe2822; padding: .5rem 1rem }
.frames { display: grid; grid-template-columns: repeat(auto-fill, minmax(300px, 1fr)); gap: 1rem }
figure { margin: 0 } img { width: 100%; border-radius: 6px }
footer { margin-top: 2rem; font-size: .85rem; opacity: .75; overflow-wrap: anywhere }
"""


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02d}:{int(seconds):02d}" if hours else f"{minutes}:{seconds:04.1f}"


def timeline_svg(timeline: Timeline, shown: Mapping[int, ClassInfo]) -> str:
    """A lane for each class, scaled to its own largest share, and one for unfamiliar frames."""
    times, shares, unfamiliar = timeline.columns()
    span = max(timeline.end - timeline.start, 1e-6)
    edges = np.append((times - timeline.start) / span, 1) * (WIDTH - LABEL_WIDTH) + LABEL_WIDTH
    lanes = [(class_title(info), info.colour, shares[:, index]) for index, info in shown.items()]
    lanes.append(("unfamiliar footage", AMBER, unfamiliar))
    parts = [_lane(row, *lane, edges) for row, lane in enumerate(lanes)]
    bottom = LANE * len(lanes) + 18
    for share, anchor in zip(np.linspace(0, 1, 5), ["start", *["middle"] * 3, "end"], strict=True):
        x, text = LABEL_WIDTH + share * (WIDTH - LABEL_WIDTH), clock(timeline.start + share * span)
        parts.append(f'<text x="{x}" y="{bottom}" text-anchor="{anchor}" fill="#aab">{text}</text>')
    return (
        f'<svg viewBox="-12 -10 {WIDTH + 24} {bottom + 22}" role="img" font-size="13" '
        'aria-label="Share of the picture by class over time" '
        f'style="background:#14161c;border-radius:8px;width:100%">{"".join(parts)}</svg>'
    )


def _lane(row: int, name: str, colour: Colour, values: Array, edges: Array) -> str:
    base, peak = LANE * (row + 1), values.max(initial=0)
    heights = (LANE - 5) * values / max(peak, 0.02)
    steps = "".join(f"V{base - h:.1f}H{x:.1f}" for h, x in zip(heights, edges[1:], strict=True))
    return (
        f'<text y="{base - 10}" fill="#eee">{escape(name)} '
        f'<tspan fill="#aab">(up to {peak:.0%})</tspan></text>'
        f'<path d="M{LABEL_WIDTH} {base}H{WIDTH}" stroke="#444"/>'
        f'<path d="M{LABEL_WIDTH} {base}{steps}V{base}Z" fill="rgb{colour}"/>'
    )


def report_page(
    summary: Mapping[str, Any], timeline: Timeline, shown: Mapping[int, ClassInfo]
) -> str:
    title, model = escape(summary["input"]), summary["model"]
    warnings = [f"Partial result: {summary['partial']}"] if summary["partial"] else []
    warnings += [f"About the input: {note}." for note in summary["warnings"]]
    if unfamiliar := summary["unfamiliar_frames"]:
        warnings.append(
            f"{unfamiliar} of {summary['frames']} frames are unlike the model's training data. "
            "Do not trust their masks."
        )
    figures = [
        f'<figure><img alt="" src="data:image/jpeg;base64,{base64.b64encode(key.jpeg).decode()}">'
        f"<figcaption>{clock(key.time)}, confidence {key.confidence:.0%}</figcaption></figure>"
        for key in timeline.key_frames
    ]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><style>{STYLE}</style>
<h1>{title}</h1>
<p>{summary["frames"]} frames from {clock(timeline.start)} to {clock(timeline.end)}.
Research use only; not a medical device.</p>
{"".join(f'<p class="warning">{escape(warning)}</p>' for warning in warnings)}
<h2>What was in view</h2>{timeline_svg(timeline, shown)}
<h2>Key frames</h2><div class="frames">{"".join(figures) or "No familiar frame."}</div>
<footer>Model {escape(model["name"])} (SHA-256 {model["sha256"]}), run with
{escape(summary["backend"])}. Key frames are not anonymised.</footer></html>
"""
