"""The public way to segment a frame or a video."""

import contextlib
import threading
import time
from collections.abc import Callable, Generator
from pathlib import Path

from robustsurg_deploy.arrays import Image
from robustsurg_deploy.backends.protocol import WholeFrameBackend
from robustsurg_deploy.backends.registry import load_backend, locate
from robustsurg_deploy.files import as_rgb
from robustsurg_deploy.framing import Box, SteadyFraming, find_picture, fit_to_input
from robustsurg_deploy.runtime.familiarity import Familiarity
from robustsurg_deploy.runtime.pipeline import prefetched
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.smoothing import Smoother
from robustsurg_deploy.runtime.upsampling import place_in_frame, upsample_argmax
from robustsurg_deploy.video.frame import Frame, Source, Span
from robustsurg_deploy.weights import DEFAULT_MODEL

Lap = Callable[[str], None]  # told the name of each stage as it ends


def _no_lap(stage: str) -> None:
    pass


class Segmenter:
    """Loads a model once. Calls keep no state, and threads may share one Segmenter."""

    def __init__(
        self, model: str | Path = DEFAULT_MODEL, backend: str = "auto", framing: bool | None = None
    ) -> None:
        """`framing` overrides whether the model is shown only the scope's picture."""
        self.model_path = locate(model, backend)
        self.engine = load_backend(model, backend, "segmentation")
        self.backend, self.description = self.engine.info, self.engine.description
        self.classes = list(self.description.class_names)
        self.framing = self.description.framing if framing is None else framing
        self._whole_frame = self.engine if isinstance(self.engine, WholeFrameBackend) else None
        self._is_familiar = Familiarity(self.description.familiarity)
        self._lock = threading.Lock()

    def __call__(self, rgb: Image, lap: Lap = _no_lap) -> Result:
        """Segment one HxWx3 uint8 RGB frame of any size."""
        rgb = as_rgb(rgb)
        box = find_picture(rgb) if self.framing else Box.whole(rgb)
        return self._segment(Frame(0, 0.0, 0.0, rgb), box, None, lap)

    def tracker(self, smooth: bool = True) -> Callable[[Frame], Result]:
        """A function for the frames of one video, in order. It holds that video's state."""
        framing, smoother = SteadyFraming(), Smoother() if smooth else None

        def track(frame: Frame) -> Result:
            box = framing.update(frame.pixels) if self.framing else Box.whole(frame.pixels)
            return self._segment(frame, box, smoother, _no_lap)

        return track

    def stream(
        self,
        source: str | Path | int | Source,
        *,
        smooth: bool = True,
        start: float = 0,
        end: float | None = None,
        fps: float | None = None,
        live: bool = False,
    ) -> Generator[Result, None, None]:
        """Results for a video, a folder of frames, a URL or a camera; times are in seconds.

        Feeds, and files with `live`, skip to their newest frame, which leaves gaps in `index`.
        """
        if isinstance(source, str | Path | int):
            from robustsurg_deploy.video.sources import open_source  # frames alone need no PyAV

            source = open_source(source, Span(start, end, fps), live)
        # A queue in front of a live source would only add lag.
        frames = source.frames() if source.is_live else prefetched(source.frames())
        return _tracked(frames, self.tracker(smooth))

    def _segment(self, frame: Frame, box: Box, smoother: Smoother | None, lap: Lap) -> Result:
        started, pixels, size = time.perf_counter(), frame.pixels, self.description.input_size
        on_device = self._whole_frame if smoother is None else None
        picture = pixels if on_device else fit_to_input(box.crop(pixels), size)
        lap("prepare")
        with self._lock:
            outputs = (
                on_device.segment(pixels, box) if on_device else self.engine.infer(picture[None])
            )
        lap("infer")
        logits, mask = outputs["logits"][0], outputs.get("mask")
        if smoother:
            logits = smoother(picture, logits, frame.time)
        if mask is None:
            mask = place_in_frame(upsample_argmax(logits, box.size), box, pixels.shape[:2])
        familiar = self._is_familiar(outputs["statistics"][0])
        lap("mask")
        return Result(mask, familiar, box, logits, frame, time.perf_counter() - started)


def _tracked(
    frames: Generator[Frame, None, None], track: Callable[[Frame], Result]
) -> Generator[Result, None, None]:
    with contextlib.closing(frames):
        yield from map(track, frames)
