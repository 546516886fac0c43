"""All that lasts from frame to frame of one video."""

import contextlib
import math
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor

from robustsurg_deploy.backends.protocol import OVERLAPPING_CALLS
from robustsurg_deploy.description.views import counts_as_inside
from robustsurg_deploy.runtime.familiarity import SteadyFamiliarity
from robustsurg_deploy.runtime.instruments.listing import TrackedInstruments
from robustsurg_deploy.runtime.model import Model, Prediction
from robustsurg_deploy.runtime.pipeline import prefetched
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.smoothing import Smoother
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.runtime.views import SteadyView
from robustsurg_deploy.scope.following import SteadyFraming
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.frame_limits import as_rgb
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.support.stopwatch import Stopwatch
from robustsurg_deploy.video.frame import DEFAULT_RATE, Frame, RgbFrame

Frames = Generator[Frame, None, None]
PERIOD = float(1 / DEFAULT_RATE)


class Session:
    """Give it one video's frames in order, from one thread at a time."""

    def __init__(self, model: Model, framing: bool, smooth: bool) -> None:
        self._model = model
        self._framing = SteadyFraming() if framing else None
        self._smoother = Smoother(model.finder.class_ids) if smooth else None
        self._instruments = TrackedInstruments(model.finder)
        self._familiarity = SteadyFamiliarity()
        self._familiar: bool | None = None
        self._view = SteadyView()
        self._index = -1
        self._time = -PERIOD

    def __call__(self, rgb: Image, time: float | None = None) -> Result:
        """`time` is in seconds on any steady clock. Without it, frames are 1/25 s apart."""
        if time is not None and not math.isfinite(time):
            raise InputError(f"a frame's time must be a number of seconds, not {time}")
        time = self._time + PERIOD if time is None else float(time)
        frame = RgbFrame(index=self._index + 1, time=time, duration=PERIOD, pixels=as_rgb(rgb))
        return self.take(frame)

    def take(self, frame: Frame) -> Result:
        """The same for a frame that a source has already numbered and timed."""
        return self._follow(self._model.predict(frame, self._find_scope(frame)))

    def take_all(self, frames: Frames, stop: Stop) -> Generator[Result, None, None]:
        """`take` for each frame, reading one only when its result is asked for."""
        with contextlib.closing(frames):
            for frame in frames:
                if stop.is_set():
                    return
                yield self.take(frame)

    def take_ahead(self, frames: Frames, stop: Stop) -> Generator[Result, None, None]:
        """The same results, sooner: decoding and the network work on later frames meanwhile."""

        def submitted() -> Generator[Future[Prediction], None, None]:
            with contextlib.closing(frames):
                for frame in frames:
                    scope = self._find_scope(frame)
                    yield pool.submit(self._model.predict, frame, scope, overlap=True)

        with (
            ThreadPoolExecutor(OVERLAPPING_CALLS, "infer") as pool,
            contextlib.closing(prefetched(submitted(), stop)) as predictions,
        ):
            for prediction in predictions:
                if stop.is_set():
                    return
                yield self._follow(prediction.result())

    def _find_scope(self, frame: Frame) -> Scope:
        if self._framing is None:
            return Scope(Box(0, 0, *frame.size))
        self._framing.update(frame.preview)
        return self._framing.scope.scaled(frame.reduction)

    def _steady_familiar(self, prediction: Prediction) -> bool | None:
        """Trust comes back only inside the body, and frames outside it do not delay that."""
        is_inside = counts_as_inside(prediction.view)
        steady = self._familiarity(
            prediction.familiar if is_inside else None, prediction.frame.time
        )
        if is_inside:
            self._familiar = steady
        elif self._familiar is not False:
            self._familiar = prediction.familiar
        return self._familiar

    def _follow(self, prediction: Prediction) -> Result:
        stopwatch = Stopwatch()
        frame = prediction.frame
        scope = prediction.scope
        self._index = frame.index
        self._time = frame.time
        logits = prediction.outputs.logits[0]
        if self._smoother:
            logits = self._smoother(prediction.model_input, logits, frame.time)
        stopwatch.end_stage("smooth")
        mask = FineMask(logits, scope, frame.size)
        instruments = self._instruments(prediction.outputs, mask, frame)
        stopwatch.end_stage("instruments")
        return Result(
            source=frame,
            description=self._model.description,
            fine_mask=instruments.instance_map.mask,
            familiar=self._steady_familiar(prediction),
            view=self._view(prediction.view, frame.time),
            instruments=instruments,
            model_input=prediction.model_input,
            stage_seconds=prediction.stage_seconds | stopwatch.stage_seconds,
        )
