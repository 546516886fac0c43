"""The list of instruments that a result carries."""

from dataclasses import dataclass, replace

import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.runtime.instruments.finder import Finder, Sighting
from robustsurg_deploy.runtime.instruments.instance_map import InstanceMap
from robustsurg_deploy.runtime.instruments.instrument import Detection, Instruments
from robustsurg_deploy.runtime.instruments.naming import Naming
from robustsurg_deploy.runtime.instruments.shapes import Grid
from robustsurg_deploy.runtime.instruments.tracks import Tracker
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.support.arrays import Array
from robustsurg_deploy.video.frame import Frame


@dataclass(frozen=True)
class InstrumentSearch:
    """Finds those of a frame on its own."""

    finder: Finder
    outputs: NetworkOutputs

    def run(self, mask: FineMask) -> Instruments:
        grid = Grid(self.finder.grid_size(mask.logits), mask.scope, pixel_aspect=1)
        sure = [each for each in self.finder(mask.logits, self.outputs, grid) if each.is_sure]
        detections = [
            _detection(
                number, sighting, self.finder.namer.name(sighting.beliefs), sighting.tip[None]
            )
            for number, sighting in enumerate(sure, start=1)
        ]
        return Instruments(detections, _instance_map(sure, grid, mask, self.finder))


class TrackedInstruments:
    """Finds those of each frame of one video."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._tracker = Tracker()
        self._grid: Grid | None = None
        self._grid_key: object = None

    def __call__(self, outputs: NetworkOutputs, mask: FineMask, frame: Frame) -> Instruments:
        grid = self._grid_for(mask, frame)
        before = self._tracker.shapes_before(frame.time)
        tracks = self._tracker(self._finder(mask.logits, outputs, grid, before), frame.time)
        detections = [
            replace(
                _detection(
                    number,
                    track.sighting,
                    self._finder.namer.name(track.beliefs),
                    np.array([tip for _, tip in track.trail]),
                ),
                track=track.number,
                is_settled=track.is_settled,
            )
            for number, track in enumerate(tracks, start=1)
        ]
        sightings = [track.sighting for track in tracks]
        return Instruments(detections, _instance_map(sightings, grid, mask, self._finder))

    def _grid_for(self, mask: FineMask, frame: Frame) -> Grid:
        """The last one, unless the scope has changed."""
        key = mask.scope.corners.tobytes(), mask.scope.box, frame.pixel_aspect
        if self._grid is None or key != self._grid_key:
            size = self._finder.grid_size(mask.logits)
            self._grid = Grid(size, mask.scope, float(frame.pixel_aspect))
            self._grid_key = key
        return self._grid


def _detection(number: int, sighting: Sighting, naming: Naming, trail: Array) -> Detection:
    shape = sighting.shape
    base = shape.points[shape.at_rim].mean(axis=0) if shape.enters else shape.rear
    return Detection(
        number=number,
        name=naming.name,
        name_confidence=naming.confidence,
        kind_scores=tuple(sighting.beliefs.tolist()),
        confidence=sighting.confidence,
        class_id=sighting.class_id,
        trail=tuple(shape.grid.in_frame(trail)),
        base=shape.grid.in_frame(base[None])[0],
        at_rim=shape.enters,
        area=len(shape.cells) / np.count_nonzero(shape.grid.inside),
    )


def _instance_map(
    sightings: list[Sighting], grid: Grid, mask: FineMask, finder: Finder
) -> InstanceMap:
    coarse = np.zeros(grid.size, np.uint8)
    for number, sighting in enumerate(sightings, start=1):
        coarse.flat[sighting.shape.cells] = number
    return InstanceMap(coarse, mask, finder.class_ids)
