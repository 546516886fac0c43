"""The list of instruments that a result carries."""

import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.finder import Finder, Sighting
from robustsurg_deploy.runtime.instruments.instrument import Instrument, Layout
from robustsurg_deploy.runtime.instruments.shapes import Grid
from robustsurg_deploy.runtime.instruments.tracks import Tracker
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.video.frame import Frame


def instruments_in(finder: Finder, outputs: NetworkOutputs, mask: FineMask) -> list[Instrument]:
    """Of a frame on its own."""
    grid = Grid(finder.grid_size(mask.logits), mask.scope, pixel_aspect=1)
    sure = [each for each in finder(mask.logits, outputs, grid) if each.is_sure]
    layout = _layout(sure, grid, mask, finder)
    return [
        Instrument(
            finder.name(each.beliefs),
            each.confidence,
            grid.in_frame(each.tip[None])[0],
            None,
            each.class_id,
            number,
            layout,
        )
        for number, each in enumerate(sure, start=1)
    ]


class TrackedInstruments:
    """Of each frame of one video."""

    def __init__(self, finder: Finder) -> None:
        self._finder, self._tracker = finder, Tracker()
        self._grid: tuple[object, Grid] | None = None

    def __call__(self, outputs: NetworkOutputs, mask: FineMask, frame: Frame) -> list[Instrument]:
        finder, made_for = (
            self._finder,
            (mask.scope.corners.tobytes(), mask.scope.box, frame.pixel_aspect),
        )
        if self._grid is None or self._grid[0] != made_for:
            size = finder.grid_size(mask.logits)
            self._grid = made_for, Grid(size, mask.scope, float(frame.pixel_aspect))
        grid = self._grid[1]
        before = self._tracker.shapes_before(frame.time)
        tracks = self._tracker(finder(mask.logits, outputs, grid, before), frame.time)
        layout = _layout([track.sighting for track in tracks], grid, mask, finder)
        instruments = []
        for number, track in enumerate(tracks, start=1):
            trail = tuple(grid.in_frame(np.array([tip for _, tip in track.trail])))
            name, seen = finder.name(track.beliefs), track.sighting
            known = name, seen.confidence, trail[-1], track.number, seen.class_id
            instruments.append(Instrument(*known, number, layout, trail, track.is_settled))
        return instruments


def _layout(sightings: list[Sighting], grid: Grid, mask: FineMask, finder: Finder) -> Layout:
    owners = np.zeros(grid.size, np.uint8)
    for number, sighting in enumerate(sightings, start=1):
        owners.flat[sighting.shape.cells] = number
    return Layout(owners, mask, finder.class_ids)
