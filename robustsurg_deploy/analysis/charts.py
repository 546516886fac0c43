"""The report's timeline, measures and maps, as HTML that the page and the app share.

Whatever has `data-time`, or a span from `data-start` to `data-end`, can be clicked to go there.
"""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from robustsurg_deploy.analysis.activity import Activity, Interval
from robustsurg_deploy.analysis.timeline import Timeline
from robustsurg_deploy.description.classes import ClassInfo, Colour
from robustsurg_deploy.description.vocabulary import kind_colour
from robustsurg_deploy.drawing.captions import AMBER, class_title
from robustsurg_deploy.support.arrays import Array

WIDTH = 1000
LANE = 24
MAX_LISTED_ENTRIES = 300
MEASURES = {  # heading, format
    "seconds_in_view": ("In view", "{:.1f} s"),
    "entries": ("Entries", "{}"),
    "path_length": ("Path, widths", "{:.2f}"),
    "mean_speed": ("Speed, widths/s", "{:.3f}"),
    "idle_share": ("Idle", "{:.0%}"),
    "smoothness": ("Smoothness", "{:.2f}"),
}


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds, 1), 60)
    hours, minutes = divmod(int(minutes), 60)
    return f"{hours}:{minutes:02d}:{int(seconds):02d}" if hours else f"{minutes}:{seconds:04.1f}"


def title_of(kind: str) -> str:
    return escape(kind.replace("_", " "))


def timeline_html(
    timeline: Timeline[Any], activity: Activity, shown: Mapping[int, ClassInfo]
) -> str:
    """A lane for each kind of instrument, each class to its own scale, and unfamiliar frames."""
    times, shares, unfamiliar = timeline.columns()
    span = max(timeline.end - timeline.start, 1e-6)
    edges = np.append((times - timeline.start) / span, 1) * WIDTH

    def lane(title: str, note: str, colour: Colour, outline: str) -> str:
        return (
            f'<div class="rs-lane"><span>{title} <small>{note}</small></span>'
            f'<svg viewBox="0 0 {WIDTH} {LANE}" preserveAspectRatio="none" role="img" '
            f'aria-label="{title} over time" '
            f'data-start="{timeline.start}" data-end="{timeline.end}">'
            f'<path d="{outline}" fill="rgb{colour}"/></svg></div>'
        )

    def bars(intervals: list[Interval]) -> str:
        places = ((np.array(intervals) - timeline.start) / span * WIDTH).round(1).tolist()
        return "".join(dict.fromkeys(f"M{a} 4H{max(b, a + 1)}V{LANE - 4}H{a}Z" for a, b in places))

    def area(values: Array) -> str:
        tops = LANE - (LANE - 2) * values
        steps = "".join(f"V{y:.1f}H{x:.1f}" for y, x in zip(tops, edges[1:], strict=True))
        return f"M0 {LANE}{steps}V{LANE}Z"

    lanes = [
        lane(title_of(kind), "in view", kind_colour(kind), bars(intervals))
        for kind, intervals in activity.in_view().items()
    ]
    for index, info in shown.items():
        if info.role != "instrument":
            peak = shares[:, index].max(initial=0)
            outline = area(shares[:, index] / max(peak, 0.02))
            lanes.append(
                lane(
                    escape(class_title(info)), f"up to {max(peak, 0.01):.0%}", info.colour, outline
                )
            )
    frames, strange, _ = timeline.totals()
    lanes.append(lane("unfamiliar", f"{strange} of {frames} frames", AMBER, area(unfamiliar)))
    ticks = "".join(f"<span>{clock(timeline.start + share * span)}</span>" for share in (0, 0.5, 1))
    axis = f'<div class="rs-lane"><span></span><div class="rs-axis">{ticks}</div></div>'
    return f'<div class="rs-timeline">{"".join(lanes)}{axis}</div>'


def instruments_html(summary: Mapping[str, Any], activity: Activity) -> str:
    if not summary["instruments"]:
        return "<p>No instrument was seen.</p>"
    head = "".join(f"<th>{heading}</th>" for heading, _ in MEASURES.values())
    rows = [
        f'<tr><th scope="row">{title_of(kind)}</th>'
        + "".join(
            f"<td>{'-' if values[key] is None else form.format(values[key])}</td>"
            for key, (_, form) in MEASURES.items()
        )
        + "</tr>"
        for kind, values in summary["instruments"].items()
    ]
    entries = [
        f'<button type="button" data-time="{each.start}">'
        f'<i style="background:rgb{kind_colour(each.name)}"></i>'
        f"{clock(each.start)} {title_of(each.name)}</button>"
        for each in activity.appearances[:MAX_LISTED_ENTRIES]
    ]
    more = len(activity.appearances) - len(entries)
    if more > 0:
        entries.append(f"<span>and {more} more in events.csv</span>")
    maps = [
        _tip_map(kind, activity.tip_maps[kind], activity.aspect) for kind in summary["instruments"]
    ]
    return f"""<div class="rs-table" tabindex="0"><table><tr><th>Kind</th>{head}</tr>{"".join(rows)}
</table></div><p>Two or more instruments were at work for
{summary["seconds_with_two_instruments"]:.1f} s. Lengths are in widths of the scope's picture, with
the camera's motion taken out. These measures are 2-D, and not a validated score of skill.</p>
<h3>Entries</h3><div class="rs-entries">{"".join(entries)}</div>
<h3>Where the tips were</h3><div class="rs-maps">{"".join(maps)}</div>"""


def _tip_map(kind: str, seconds: Array, aspect: float) -> str:
    strength = np.sqrt(seconds / max(seconds.max(), 1e-6))
    cells = "".join(
        f'<path d="M{x} {y}h1v1h-1z" opacity="{strength[y, x]:.2f}"/>'
        for y, x in np.argwhere(strength > 0.02)
    )
    return (
        f'<figure><svg viewBox="0 0 {seconds.shape[1]} {seconds.shape[0]}" role="img" '
        f'aria-label="Where the tip was: {title_of(kind)}" preserveAspectRatio="none" '
        f'style="aspect-ratio:{aspect:.3f}" fill="rgb{kind_colour(kind)}" '
        f'shape-rendering="crispEdges">{cells}</svg><figcaption>{title_of(kind)}</figcaption></figure>'
    )
