"""One frame through the network."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from robustsurg_deploy.backends.protocol import Backend, LanedBackend, Outputs, WholeFrameBackend
from robustsurg_deploy.runtime.familiarity import Familiarity
from robustsurg_deploy.runtime.instruments.finder import Finder
from robustsurg_deploy.scope.geometry import Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.video.frame import Frame

Lap = Callable[[str], None]  # told the name of each stage as it ends


def no_lap(stage: str) -> None:
    pass


class Answer(NamedTuple):
    """The network's outputs for a frame, before anything is made of them."""

    frame: Frame
    scope: Scope
    picture: Image | None  # what the network saw, unless its device did the resizing
    outputs: Outputs
    familiar: bool | None
    seconds: float


class Model:
    """A loaded engine that threads and sessions share."""

    def __init__(self, engine: Backend) -> None:
        self._engine, self.description = engine, engine.description
        self._whole_frame = engine if isinstance(engine, WholeFrameBackend) else None
        self._laned = engine if isinstance(engine, LanedBackend) else None
        self._is_familiar = Familiarity(self.description.familiarity)
        self.finder, self._lock = Finder(self.description), threading.Lock()

    def answer(self, frame: Frame, scope: Scope, lap: Lap = no_lap) -> Answer:
        return self._answer(self._infer_alone, frame, scope, lap)

    def answer_beside_others(self, frame: Frame, scope: Scope) -> Answer:
        """For when frames a second matter more than each frame's delay."""
        infer = self._laned.infer_in_lane if self._laned else self._infer_alone
        return self._answer(infer, frame, scope, no_lap)

    def _infer_alone(self, images: Image) -> Outputs:
        with self._lock:
            return self._engine.infer(images)

    def _answer(
        self, infer: Callable[[Image], Outputs], frame: Frame, scope: Scope, lap: Lap
    ) -> Answer:
        started, in_preview = time.perf_counter(), scope.scaled(1 / frame.reduction)
        picture = model_input(frame.preview, in_preview, self.description.input_size)
        lap("prepare")
        outputs = infer(picture[None])
        lap("infer")
        return self._complete(frame, scope, picture, outputs, started)

    def answer_with_mask(self, frame: Frame, scope: Scope, lap: Lap = no_lap) -> Answer:
        """Where the back end can, it also resizes the frame and gives the output `mask`."""
        if self._whole_frame is None or scope.hides:
            return self.answer(frame, scope, lap)
        started = time.perf_counter()
        lap("prepare")
        with self._lock:
            outputs = self._whole_frame.segment(frame.pixels, scope.box)
        lap("infer")
        scope.cleared(scope.box.crop(outputs["mask"]))
        return self._complete(frame, scope, None, outputs, started)

    def _complete(
        self, frame: Frame, scope: Scope, picture: Image | None, outputs: Outputs, started: float
    ) -> Answer:
        familiar = self._is_familiar(outputs["statistics"][0])
        return Answer(frame, scope, picture, outputs, familiar, time.perf_counter() - started)
