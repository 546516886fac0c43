"""All that lasts from frame to frame of one video."""

import contextlib
import math
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from time import perf_counter

from robustsurg_deploy.backends.protocol import LANES
from robustsurg_deploy.runtime.instruments.listing import TrackedInstruments
from robustsurg_deploy.runtime.model import Answer, Lap, Model, no_lap
from robustsurg_deploy.runtime.pipeline import prefetched
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.smoothing import Smoother
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.following import SteadyFraming
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import as_rgb
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame

Frames = Generator[Frame, None, None]
PERIOD = float(1 / DEFAULT_RATE)


class Session:
    """Give it one video's frames in order, from one thread at a time."""

    def __init__(self, model: Model, framing: bool, smooth: bool) -> None:
        self._model, self._framing = model, SteadyFraming() if framing else None
        self._smoother = Smoother(model.finder.class_ids) if smooth else None
        self._instruments = TrackedInstruments(model.finder)
        self._index, self._time = -1, -PERIOD

    def __call__(self, rgb: Image, time: float | None = None) -> Result:
        """`time` is in seconds on any steady clock. Without it, frames are 1/25 s apart."""
        if time is not None and not math.isfinite(time):
            raise InputError(f"a frame's time must be a number of seconds, not {time}")
        time = self._time + PERIOD if time is None else float(time)
        return self.take(Frame(self._index + 1, time, PERIOD, as_rgb(rgb)))

    def take(self, frame: Frame, lap: Lap = no_lap) -> Result:
        """The same for a frame that a source has already numbered and timed."""
        return self._follow(self._model.answer(frame, self._find_scope(frame), lap), lap)

    def take_all(self, frames: Frames, stop: Stop) -> Generator[Result, None, None]:
        """`take` for each frame, reading one only when its result is asked for."""
        with contextlib.closing(frames):
            for frame in frames:
                if stop.is_set():
                    return
                yield self.take(frame)

    def take_ahead(self, frames: Frames, stop: Stop) -> Generator[Result, None, None]:
        """The same results, sooner: decoding and the network work on later frames meanwhile."""

        def begun() -> Generator[Future[Answer], None, None]:
            with contextlib.closing(frames):
                for frame in frames:
                    scope = self._find_scope(frame)
                    yield lanes.submit(self._model.answer_beside_others, frame, scope)

        with (
            ThreadPoolExecutor(LANES, "infer") as lanes,
            contextlib.closing(prefetched(begun(), stop)) as answers,
        ):
            for answer in answers:
                if stop.is_set():
                    return
                yield self._follow(answer.result())

    def _find_scope(self, frame: Frame) -> Scope:
        if self._framing is None:
            return Scope(Box(0, 0, *frame.size))
        self._framing.update(frame.preview)
        return self._framing.scope.scaled(frame.reduction)

    def _follow(self, answer: Answer, lap: Lap = no_lap) -> Result:
        started, (frame, scope, picture, outputs, familiar, seconds) = perf_counter(), answer
        self._index, self._time, logits = frame.index, frame.time, outputs["logits"][0]
        if self._smoother:
            assert picture is not None
            logits = self._smoother(picture, logits, frame.time)
        lap("smooth")
        mask = FineMask(logits, scope, frame.size)
        instruments = self._instruments(outputs, mask, frame)
        lap("instruments")
        seconds += perf_counter() - started
        return Result(
            mask, familiar, scope.box, logits, frame, seconds, scope.outline, instruments, picture
        )
