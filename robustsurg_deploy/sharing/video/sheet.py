"""The review sheet: what was cut and covered, and the kept frames that most need a look.

It names no input, and shows a frame that was cut only as a few blocks of colour.
"""

from collections.abc import Iterable, Sequence
from html import escape

import cv2
import numpy as np

from robustsurg_deploy.analysis.charts import clock
from robustsurg_deploy.description.views import VIEWS
from robustsurg_deploy.scope.geometry import Box
from robustsurg_deploy.sharing.video.copying import Treatment
from robustsurg_deploy.sharing.video.cuts import runs
from robustsurg_deploy.sharing.video.following import Cover
from robustsurg_deploy.sharing.video.survey import Survey
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.support.pictures import as_data_address
from robustsurg_deploy.video.frame import Frame

DOUBTFUL_FRAMES = EVEN_FRAMES = 12
MAX_PICTURED = 60  # of the cuts, and of the covered places
APART_S = 1.0  # between two doubtful frames, or two pictures of covers
BLOCKS_ACROSS = 8
REASONS = {"outside": "outside the body", "trocar": "in a trocar", "blank": "no picture"}
STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 1040px; margin: 2rem auto; padding: 0 1rem }
.warning { border-left: 4px solid #ffbe28; background: #ffbe2822; padding: .5rem 1rem }
.bar, .picture { position: relative }
.bar { height: 1.5rem; background: #2e9e6b }
.bar i { position: absolute; height: 100%; min-width: 2px; background: #c8372d }
.frames { display: grid; grid-template-columns: repeat(3, 1fr); gap: .75rem }
figure { margin: 0; font-size: .85rem }
img { display: block; width: 100% }
img.blocks { image-rendering: pixelated }
.picture i { position: absolute; outline: 2px solid #ffbe28; outline-offset: -2px }
"""


class ClipSheet:
    """One copy's part of the sheet. Give `offer` each of its frames, and then ask for `html`."""

    def __init__(self, name: str, survey: Survey, positions: range, treatment: Treatment) -> None:
        self._name = name
        self._survey = survey
        self._positions = positions
        self._treatment = treatment
        is_ours = np.isin(np.arange(len(survey.kept)), positions)
        self._kept = np.flatnonzero(survey.kept & is_ours)
        self._kept_times = survey.starts[self._kept]
        self._cuts = list(runs(~survey.kept & is_ours))
        is_in_copy = is_ours if treatment.keep_time else survey.kept & is_ours
        lengths = np.diff(survey.starts, append=survey.ends[-1]) * is_in_copy
        self._times_in_copy = np.cumsum(lengths) - lengths
        self.seconds_kept = float(lengths[self._kept].sum())
        self.seconds = float(survey.ends[positions[-1]] - survey.starts[positions[0]])
        self._covers = [cover for cover in survey.covers if self._seen_at(cover) is not None]
        by_doubt = self._kept[np.argsort(-survey.doubts[self._kept], kind="stable")]
        self._doubtful = self._apart(by_doubt, DOUBTFUL_FRAMES)
        self._covered = self._apart(map(self._seen_at, self._covers), MAX_PICTURED)
        steps = np.linspace(0, len(self._kept) - 1, EVEN_FRAMES).astype(int)
        self._even = np.unique(self._kept[steps]).tolist()
        around_cuts = (each for cut in self._cuts[:MAX_PICTURED] for each in self._around(cut))
        self._wanted = {*self._doubtful, *self._covered, *self._even, *around_cuts}
        self._pictures: dict[int, tuple[str, Size]] = {}

    def offer(self, position: int, frame: Frame, cleaned: Frame) -> None:
        if position not in self._wanted:
            return
        pixels = cleaned.preview
        if not self._survey.kept[position]:
            down = max(1, round(BLOCKS_ACROSS * frame.size[0] / frame.size[1]))
            pixels = cv2.resize(frame.preview, (BLOCKS_ACROSS, down), interpolation=cv2.INTER_AREA)
        self._pictures[position] = as_data_address(pixels, float(frame.pixel_aspect)), frame.size

    def html(self) -> str:
        survey = self._survey
        start = survey.starts[self._positions[0]]
        bar = "".join(
            f'<i style="left:{(survey.starts[cut[0]] - start) / self.seconds:.2%};'
            f'width:{(survey.ends[cut[-1]] - survey.starts[cut[0]]) / self.seconds:.2%}"></i>'
            for cut in self._cuts
        )
        doubtful = (
            self._figure(each, f"Doubt {survey.doubts[each]:.1%}.") for each in self._doubtful
        )
        covered = (self._figure(each, is_marked=True) for each in sorted(self._covered))
        return f"""<h2>{escape(self._name)}</h2>
<p>Of the {self.seconds:.1f} s from {clock(start)} to {clock(start + self.seconds)} in the
recording, {self.seconds_kept:.1f} s are kept (green).
The rest (red) is {"black" if self._treatment.keep_time else "cut"}.</p>
<div class="bar">{bar}</div>
<h3>The most doubtful frames that were kept</h3>{_row(doubtful)}
<h3>Cuts: {len(self._cuts)}</h3>{"".join(map(self._cut_html, self._cuts))}
<h3>Places covered as text or insets: {len(self._covers)}</h3>
<p>They are outlined here, as are the regions that you hid. All that is not the scope's picture is
black too. Look for letters beside the outlines.</p>{_row(covered)}
<h3>Frames at even steps</h3>{_row(self._figure(each, is_marked=True) for each in self._even)}"""

    def _seen_at(self, cover: Cover) -> int | None:
        """A kept frame under it, as near to its sighting as can be."""
        first, seen, stop = self._kept_times.searchsorted((cover.start, cover.seen_at, cover.end))
        return int(self._kept[min(max(first, seen), stop - 1)]) if first < stop else None

    def _apart(self, positions: Iterable[int | None], count: int) -> list[int]:
        starts = self._survey.starts
        chosen: list[int] = []
        for each in positions:
            if len(chosen) == count:
                break
            if each is not None and all(abs(starts[each] - starts[chosen]) >= APART_S):
                chosen.append(int(each))
        return chosen

    def _around(self, cut: range) -> tuple[int, int, int]:
        """The frame before it, one of those that are most surely not inside, and the one after."""
        likeliest = cut[int(self._survey.doubts[cut.start : cut.stop].argmax())]
        return cut.start - 1, likeliest, cut.stop

    def _cut_html(self, cut: range) -> str:
        survey = self._survey
        views = {VIEWS[each] for each in survey.views[cut.start : cut.stop]}
        why = ", ".join(text for view, text in REASONS.items() if view in views) or "a margin"
        times = f"{clock(survey.starts[cut[0]])} to {clock(survey.ends[cut[-1]])}"
        heading = f"<p>From {times} in the recording: {why}.</p>"
        before, within, after = self._around(cut)
        if within not in self._pictures:
            return heading
        titles = {before: "Last before it.", within: "Cut, and blurred.", after: "First after it."}
        return heading + _row(self._figure(each, title) for each, title in titles.items())

    def _figure(self, position: int, title: str = "", is_marked: bool = False) -> str:
        if position not in self._pictures:
            return "<div></div>"
        address, size = self._pictures[position]
        time = self._survey.starts[position]
        boxes = [c.box for c in self._covers if c.start <= time <= c.end and c.size == size]
        marks = _outlines([*boxes, *self._treatment.hidden], size) if is_marked else ""
        when = f"{clock(time)} in the recording"
        is_kept = self._survey.kept[position]
        if is_kept:
            when = f"{clock(self._times_in_copy[position])} in the copy, {when}"
        return (
            f'<figure><div class="picture"><img alt="" class="{"" if is_kept else "blocks"}" '
            f'src="{address}">{marks}</div><figcaption>{title} {when}.</figcaption></figure>'
        )


def _row(figures: Iterable[str]) -> str:
    return f'<div class="frames">{"".join(figures)}</div>'


def _outlines(boxes: Iterable[Box], size: Size) -> str:
    height, width = size
    return "".join(
        f'<i style="top:{top / height:.2%};left:{left / width:.2%};'
        f'bottom:{max(0, 1 - bottom / height):.2%};right:{max(0, 1 - right / width):.2%}"></i>'
        for top, left, bottom, right in boxes
    )


def sheet_page(clips: Sequence[ClipSheet]) -> str:
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Review before sharing</title><style>{STYLE}</style>
<h1>Review before sharing</h1>
<p class="warning">The cleaning is automatic, and can miss things. Look here for rooms, people
and writing, and then watch the copy itself before you pass it on.
This sheet is not for passing on.</p>
{"".join(clip.html() for clip in clips)}</html>
"""
