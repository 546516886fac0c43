"""The public way to segment a frame or a video."""

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import cv2

from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.backends.registry import load_backend, locate
from robustsurg_deploy.runtime.instruments.listing import instruments_of_frame
from robustsurg_deploy.runtime.keeping_up import advising_once
from robustsurg_deploy.runtime.model import Model
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.runtime.upsampling import FineMask
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.stopping import Stop
from robustsurg_deploy.support.stopwatch import Stopwatch
from robustsurg_deploy.video.reading.arrays import ArraySource, SpannedSource
from robustsurg_deploy.video.reading.live import LiveSource, at_own_pace
from robustsurg_deploy.video.reading.options import Reading, Stereo
from robustsurg_deploy.video.reading.stills import Still, still_frame
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.span import Span
from robustsurg_deploy.weights import DEFAULT_MODEL, QUICKEST_MODEL, is_bundled

Streamable = str | Path | int | Source | Iterable[Image] | Iterable[str | Path]


class Segmenter:
    """Loads a model once. Calls keep no state, and threads may share one Segmenter."""

    def __init__(
        self,
        model: str | Path = DEFAULT_MODEL,
        backend: str = "auto",
        framing: bool | None = None,
        threads: int | None = None,
        views: bool = True,
    ) -> None:
        """`framing` overrides whether the model is shown only the scope's picture.

        `threads` limits the cores in use. It also sets OpenCV's limit, which is the process's.
        Without `views`, each result's view is None, so every frame is painted and measured.
        """
        self.model_path = locate(model, backend)
        self.cores = Cores(threads)
        if threads:
            cv2.setNumThreads(self.cores.count)
        self.engine = self._load_engine(model, backend)
        self.backend = self.engine.info
        self._model = Model(self.engine, views)
        self.description = self._model.description
        self.classes = list(self.description.class_names)
        self.framing = self.description.framing if framing is None else framing
        self.views = views
        self.instrument_names = list(self.description.kinds)  # besides "unknown"

    def _load_engine(self, model: str | Path, backend: str) -> Backend:
        return load_backend(model, backend, "segmentation", self.cores)

    def __call__(self, rgb: Still) -> Result:
        """Segment one frame of any size: an HxWx3 uint8 RGB array, a path or a PIL image."""
        frame = still_frame(rgb)
        scope = find_scope(frame.pixels) if self.framing else Scope(Box.whole(frame.pixels))
        prediction = self._model.predict(frame, scope)
        stopwatch = Stopwatch()
        outputs = prediction.outputs
        mask = FineMask(outputs.logits[0], scope, frame.size)
        instruments = instruments_of_frame(self._model.finder, outputs, mask)
        mask = instruments.instance_map.mask  # with each instrument in one class
        mask.whole()
        stopwatch.end_stage("mask")
        return Result(
            source=frame,
            description=self.description,
            fine_mask=mask,
            familiar=prediction.familiar,
            view=prediction.view,
            instruments=instruments,
            model_input=prediction.model_input,
            stage_seconds=prediction.stage_seconds | stopwatch.stage_seconds,
        )

    def batch(self, images: Iterable[Still]) -> list[Result]:
        """A result for each image, in order. They may differ in size, and share no state."""
        if isinstance(images, str) or not isinstance(images, Iterable):
            raise InputError("batch takes a list of images; give a folder or a video to stream()")
        results = []
        for place, image in enumerate(images):
            try:
                results.append(self(image))
            except InputError as error:
                raise type(error)(f"images[{place}]: {error}") from None
        return results

    def session(self, smooth: bool = True) -> Session:
        """One for each video. Called with each frame, it steadies masks and keeps tracks."""
        return Session(self._model, self.framing, smooth)

    def stream(
        self,
        source: Streamable,
        *,
        smooth: bool = True,
        start: float = 0,
        end: float | None = None,
        fps: float | None = None,
        live: bool = False,
        frame_rate: float | None = None,
        stereo: Stereo = "auto",
        join: bool = False,
        ca_file: str | Path | None = None,
        stop: Stop | None = None,
    ) -> Generator[Result, None, None]:
        """Results for a video, a folder of frames, a URL, a camera, or RGB arrays.

        Times are in seconds. Feeds, and others with `live`, skip to their newest frame, which
        leaves gaps in `index`. Setting `stop`, from any thread, ends the stream.
        `frame_rate` is for frames that carry no times. With `join`, `source` lists the files of
        one recording. `ca_file` holds the authorities to trust for TLS.
        """
        opened = self._open(
            source, Span(start, end, fps), Reading(frame_rate, stereo), join, ca_file
        )
        if live and not opened.is_live:
            opened = at_own_pace(opened)
        stop = stop or Stop()
        frames = opened.frames(stop) if isinstance(opened, LiveSource) else opened.frames()
        session = self.session(smooth)
        # A queue in front of a live source would only add lag, and arrays may be a live source.
        if self.cores.overlap and not (opened.is_live or isinstance(opened, ArraySource)):
            return session.take_ahead(frames, stop)
        results = session.take_all(frames, stop)
        if opened.is_live and self._has_quicker_sibling:
            return advising_once(results, opened)
        return results

    @property
    def _has_quicker_sibling(self) -> bool:
        """No bundled model can stand in for the user's own."""
        return is_bundled(self.model_path) and self.description.name != QUICKEST_MODEL

    def _open(
        self, source: Any, span: Span, reading: Reading, join: bool, ca_file: str | Path | None
    ) -> Source:
        is_named = isinstance(source, str | Path | int)
        if is_named or join:
            from robustsurg_deploy.video.reading.sources import open_source

            named = source if is_named else list(source)
            authorities = Path(ca_file) if ca_file else None
            return open_source(named, span, cores=self.cores, reading=reading, ca_file=authorities)
        if isinstance(source, Iterable):
            return ArraySource(source, span, reading)
        return source if span == Span() else SpannedSource(source, span)
