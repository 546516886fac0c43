"""The list of instruments that a result carries."""

import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.classing import with_their_classes
from robustsurg_deploy.runtime.instruments.finder import Finder, Sighting
from robustsurg_deploy.runtime.instruments.grid import Grid
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instruments
from robustsurg_deploy.runtime.instruments.naming import Namer
from robustsurg_deploy.runtime.instruments.tracks import Track, Tracker
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.support.arrays import Mask
from robustsurg_deploy.video.frame import Frame


def instruments_of_frame(finder: Finder, outputs: NetworkOutputs, mask: FineMask) -> Instruments:
    """Those of a frame on its own, which have no tracks."""
    grid = Grid(finder.grid_size(mask.logits), mask.scope, pixel_aspect=1)
    sure = [each for each in finder(mask.logits, outputs, grid) if each.is_sure]
    detections = [
        _detection(number, sighting, finder.namer) for number, sighting in enumerate(sure, start=1)
    ]
    return with_their_classes(detections, _numbered(sure, grid), mask, finder.class_ids)


class TrackedInstruments:
    """Finds those of each frame of one video."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._tracker = Tracker(finder.namer)
        self._grid: Grid | None = None
        self._grid_key: object = None

    def __call__(self, outputs: NetworkOutputs, mask: FineMask, frame: Frame) -> Instruments:
        finder = self._finder
        grid = self._grid_for(mask, frame)
        before = self._tracker.shapes_before(frame.time)
        tracks = self._tracker(finder(mask.logits, outputs, grid, before), frame.time)
        detections = [
            _detection(number, track.sighting, finder.namer, track)
            for number, track in enumerate(tracks, start=1)
        ]
        coarse = _numbered([track.sighting for track in tracks], grid)
        return with_their_classes(detections, coarse, mask, finder.class_ids)

    def _grid_for(self, mask: FineMask, frame: Frame) -> Grid:
        """The last one, unless the scope has changed."""
        key = mask.scope.corners.tobytes(), mask.scope.box, frame.pixel_aspect
        if self._grid is None or key != self._grid_key:
            size = self._finder.grid_size(mask.logits)
            self._grid = Grid(size, mask.scope, float(frame.pixel_aspect))
            self._grid_key = key
        return self._grid


def _detection(
    number: int, sighting: Sighting, namer: Namer, track: Track | None = None
) -> Detection:
    shape = sighting.shape
    naming = track.naming if track else namer.name(sighting.kind_scores)
    tips = [tip for _, tip in track.trail] if track else [sighting.tip]
    base, *trail = shape.grid.in_frame(np.array([shape.base, *tips]))
    return Detection(
        number=number,
        name=naming.name,
        name_confidence=naming.confidence,
        kind_scores=tuple(sighting.kind_scores.tolist()),
        confidence=sighting.confidence,
        head_margin=sighting.head_margin,
        class_id=namer.class_id(naming.name, sighting.class_id),
        trail=tuple(trail),
        base=base,
        at_rim=shape.enters,
        area=len(shape.cells) / shape.grid.inside_cells,
        track=track.number if track else None,
        is_settled=track.is_settled if track else True,
    )


def _numbered(sightings: list[Sighting], grid: Grid) -> Mask:
    coarse = np.zeros(len(grid.points), np.uint8)
    for number, sighting in enumerate(sightings, start=1):
        coarse[sighting.shape.cells] = number
    return coarse.reshape(grid.size)
