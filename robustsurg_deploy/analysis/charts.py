"""The report's timeline, measures and maps, as HTML that the page and the app share.

Whatever has `data-time`, or a span from `data-start` to `data-end`, can be clicked to go there.
"""

import cmath
from collections.abc import Collection, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from robustsurg_deploy.analysis.key_frames import KeyFrame
from robustsurg_deploy.analysis.second_pass import Findings
from robustsurg_deploy.analysis.tracks import Track, Tracks
from robustsurg_deploy.analysis.usable import Interval
from robustsurg_deploy.description.classes import ClassInfo, Colour
from robustsurg_deploy.description.views import View
from robustsurg_deploy.description.vocabulary import kind_colour
from robustsurg_deploy.drawing.captions import AMBER, class_title
from robustsurg_deploy.drawing.overlay import OverlayStyle
from robustsurg_deploy.support.arrays import Array, Size

WIDTH = 1000
LANE = 24
MAX_LISTED = 300  # entries, or tracks
VIEW_LANES: dict[View, tuple[str, Colour]] = {
    "inside": ("inside the body", (110, 200, 150)),
    "trocar": ("in a trocar", (130, 170, 240)),
    "outside": ("outside the body", (240, 110, 110)),
    "blank": ("no picture", (160, 160, 170)),
}
SIDES = (  # clockwise
    *("right", "lower right", "bottom", "lower left"),
    *("left", "upper left", "top", "upper right"),
)
LABEL_WIDTH, LABEL_HEIGHT = 0.5, 0.18  # about; as shares of the room that a label can slide in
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


def timeline_html(findings: Findings, shown: Mapping[int, ClassInfo]) -> str:
    """A lane for each view, each kind of instrument, each class, and unusable frames."""
    timeline = findings.timeline
    times, shares, unusable = timeline.columns()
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

    lanes = []
    for view, (title, colour) in VIEW_LANES.items():
        if stays := [Interval(each.start, each.end) for each in timeline.views.of(view)]:
            seconds = sum(stay.seconds for stay in stays)
            lanes.append(lane(title, clock(seconds), colour, bars(stays)))
    lanes += [
        lane(title_of(kind), "in view", kind_colour(kind), bars(findings.activity.in_view[kind]))
        for kind in findings.summary["instruments"]
    ]
    for index, info in shown.items():
        if info.role != "instrument":
            peak = shares[:, index].max(initial=0)
            outline = area(shares[:, index] / max(peak, 0.02))
            lanes.append(lane(escape(class_title(info)), _extent(peak), info.colour, outline))
    count = f"{timeline.frames - timeline.usable_frames} of {timeline.frames} frames"
    lanes.append(lane("not usable", count, AMBER, area(unusable)))
    ticks = "".join(f"<span>{clock(timeline.start + share * span)}</span>" for share in (0, 0.5, 1))
    axis = f'<div class="rs-lane"><span></span><div class="rs-axis">{ticks}</div></div>'
    return f'<div class="rs-timeline">{"".join(lanes)}{axis}</div>'


def _extent(peak: float) -> str:
    if not peak:
        return "not seen"
    return "under 1%" if peak < 0.01 else f"up to {peak:.0%}"


def views_html(findings: Findings) -> str:
    """The table of spans, with its heading; nothing for a model that cannot tell the view."""
    spans = findings.timeline.views.all
    if not spans:
        return ""
    rows = "".join(
        f'<tr><th scope="row">{VIEW_LANES[span.view][0]}</th>'
        f'<td><button type="button" data-time="{span.start}">{clock(span.start)}</button></td>'
        f"<td>{clock(span.end)}</td><td>{span.seconds:.1f} s</td></tr>"
        for span in spans[:MAX_LISTED]
    )
    headings = "".join(f"<th>{heading}</th>" for heading in ("View", "From", "To", "Lasts"))
    return (
        '<h3>Where the scope was</h3><div class="rs-table rs-spans" tabindex="0">'
        f"<table><tr>{headings}</tr>{rows}</table></div>{_more(len(spans), 'views.csv')}"
    )


def instruments_html(findings: Findings) -> str:
    summary = findings.summary
    kinds = summary["instruments"]
    if not kinds:
        usable = f"{summary['usable_seconds']:.1f} usable seconds of {summary['seconds']:.1f}"
        return f"<p>No instrument was seen in the {usable}.</p>"
    rows = [([title_of(kind)], values) for kind, values in kinds.items()]
    parts = [_measures_table(["Kind"], rows), "<p>"]
    if (both := summary["seconds_with_two_instruments"]) is not None:
        parts.append(f"Two or more instruments were in view for {both:.1f} s. ")
    parts.append(
        "Lengths are in widths of the scope's picture, with the camera's motion taken out. A dash "
        "is a measure that could not be taken. These measures are 2-D, and not a validated score "
        "of skill.</p>"
    )
    if "entries" not in summary["not_measured"]:
        parts.append(_entries_html(findings.tracks))
    parts.append(_tracks_html(findings))
    if summary["tip_maps"]:
        activity = findings.activity
        maps = "".join(_tip_map(kind, activity.tip_maps[kind], activity.aspect) for kind in kinds)
        parts.append(f'<h3>Where the tips were</h3><div class="rs-maps">{maps}</div>')
    return "".join(parts)


def _measures_table(headings: list[str], rows: Sequence[tuple[list[str], dict[str, Any]]]) -> str:
    """Each row is its first cells, as HTML, and its measures."""
    headings = headings + [heading for heading, _ in MEASURES.values()]
    lines = ["".join(f"<th>{heading}</th>" for heading in headings)]
    for (title, *cells), values in rows:
        for key, (_, form) in MEASURES.items():
            cells.append("-" if values[key] is None else form.format(values[key]))
        lines.append(f'<th scope="row">{title}</th>' + "".join(f"<td>{c}</td>" for c in cells))
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<div class="rs-table" tabindex="0"><table>{table}</table></div>'


def _entries_html(tracks: Tracks) -> str:
    entries = [event for event in tracks.events() if event.event == "enters"]
    buttons = "".join(
        f'<button type="button" data-time="{when.time}" data-track="{track}">'
        f'<i style="background:rgb{kind_colour(name)}"></i>'
        f"{clock(when.time)} {title_of(name)} {track}</button>"
        for when, _, track, name in entries[:MAX_LISTED]
    )
    more = _more(len(entries), "events.csv")
    return f'<h3>Entries</h3><div class="rs-entries">{buttons or "None."}{more}</div>'


def _tracks_html(findings: Findings) -> str:
    rows = []
    for track in findings.tracks.all[:MAX_LISTED]:
        start = track.stays[0].start.time
        cells = [
            f"{title_of(track.name)} {track.number}",
            "corrected" if track.is_corrected else f"{track.name_confidence:.0%}",
            f'<button type="button" data-time="{start}" data-track="{track.number}">'
            f"{clock(start)}</button>",
            _side(track),
        ]
        rows.append((cells, findings.measures.of_track(track)))
    table = _measures_table(["Track", "Name's confidence", "From", "Comes in at"], rows)
    return f"<h3>Tracks</h3>{table}{_more(len(findings.tracks.all), 'tracks.csv')}"


def _side(track: Track) -> str:
    """Where its longest fragment first crosses the rim, which tells two of a kind apart."""
    at_rim = [each for each in track.fragments if each.first_pose.at_rim > 0.5]
    if not at_rim:
        return "-"
    base = max(at_rim, key=lambda each: each.seconds).first_pose.base
    return SIDES[round(cmath.phase(base) / cmath.tau * len(SIDES)) % len(SIDES)]


def _more(count: int, table: str) -> str:
    return f"<span>and {count - MAX_LISTED} more in {table}</span>" if count > MAX_LISTED else ""


def key_frame_html(
    key: KeyFrame, tracks: Tracks, shown: Collection[Track], style: OverlayStyle
) -> str:
    height, width = key.size
    shapes = []
    labelled: dict[Track, list[list[int]]] = {}
    for outline in key.outlines:
        _, track = tracks.find(outline.live_track, key.index) or (None, None)
        if track is None or track not in shown:
            continue
        colour = f"rgb{kind_colour(track.name)}"
        path = "".join(f"M{' '.join(map(str, polygon))}Z" for polygon in outline.polygons)
        edge = f'stroke="{colour}" vector-effect="non-scaling-stroke"' if style.outlines else ""
        shapes.append(f'<path d="{path}" fill="{colour}" fill-opacity="{style.opacity}" {edge}/>')
        if style.tips:
            x, y = outline.tip
            shapes.append(
                f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{height / 50:.0f}" fill="{colour}"/>'
            )
        if style.tips and style.labels:
            labelled.setdefault(track, []).extend(outline.polygons)
    return (
        f'<button type="button" data-time="{key.time}"><span class="rs-key">'
        f'<img alt="" src="{escape(key.picture)}"><svg viewBox="0 0 {width} {height}" '
        f'preserveAspectRatio="none" aria-hidden="true">{"".join(shapes)}</svg>'
        f"{_labels(labelled, key.size)}</span>"
        f"{clock(key.time)}, confidence {key.confidence:.0%}</button>"
    )


def _labels(outlines: Mapping[Track, list[list[int]]], size: Size) -> str:
    """On each instrument's middle, since tips meet, or else in the nearest free line."""
    taken: list[tuple[float, float]] = []
    labels = []
    for track, polygons in outlines.items():
        corners = np.reshape([value for each in polygons for value in each] or [0, 0], (-1, 2))
        x, middle = (corners.mean(axis=0) / size[::-1]).tolist()
        beside = [y for other_x, y in taken if abs(other_x - x) < LABEL_WIDTH]
        lines = (middle + step * LABEL_HEIGHT for step in (0, 1, -1, 2, -2, 3, -3))
        free = (y for y in lines if all(abs(y - other) > 0.99 * LABEL_HEIGHT for other in beside))
        y = next((y for y in free if 0 <= y <= 1), middle)
        taken.append((x, y))
        place = f"left:{x:.0%};top:{y:.0%};translate:-{x:.0%} -{y:.0%}"  # stays within the picture
        labels.append(f'<b style="{place}">{title_of(track.name)} {track.number}</b>')
    return "".join(labels)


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
