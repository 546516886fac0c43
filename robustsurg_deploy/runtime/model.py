"""One frame through the network, to its result."""

import threading
import time
from collections.abc import Callable

from robustsurg_deploy.backends.protocol import Backend, WholeFrameBackend
from robustsurg_deploy.framing import model_input
from robustsurg_deploy.runtime.familiarity import Familiarity
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.smoothing import Smoother
from robustsurg_deploy.runtime.upsampling import place_in_frame, upsample_argmax
from robustsurg_deploy.scope import Scope
from robustsurg_deploy.video.frame import Frame

Lap = Callable[[str], None]  # told the name of each stage as it ends


def no_lap(stage: str) -> None:
    pass


class Model:
    """A loaded engine that threads and sessions share."""

    def __init__(self, engine: Backend) -> None:
        self._engine, self.description = engine, engine.description
        self._whole_frame = engine if isinstance(engine, WholeFrameBackend) else None
        self._is_familiar = Familiarity(self.description.familiarity)
        self._lock = threading.Lock()

    def segment(self, frame: Frame, scope: Scope, smoother: Smoother | None, lap: Lap) -> Result:
        started, pixels, box = time.perf_counter(), frame.pixels, scope.box
        on_device = None if smoother or scope.hides else self._whole_frame
        picture = pixels if on_device else model_input(pixels, scope, self.description.input_size)
        lap("prepare")
        with self._lock:
            outputs = (
                on_device.segment(pixels, box) if on_device else self._engine.infer(picture[None])
            )
        lap("infer")
        logits, mask = outputs["logits"][0], outputs.get("mask")
        if smoother:
            logits = smoother(picture, logits, frame.time)
        if mask is None:
            mask = place_in_frame(upsample_argmax(logits, box.size), box, pixels.shape[:2])
        scope.cleared(box.crop(mask))
        familiar = self._is_familiar(outputs["statistics"][0])
        lap("mask")
        seconds = time.perf_counter() - started
        return Result(mask, familiar, box, logits, frame, seconds, scope.outline)
