"""The outputs of a run: an overlay video or picture, and mask files."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import PIL.Image
import PIL.PngImagePlugin

from robustsurg_deploy.description import ModelDescription
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.files import IMAGE_SUFFIXES, replacing
from robustsurg_deploy.jobs.destinations import Destination
from robustsurg_deploy.runtime.pipeline import Worker
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.video.audio import AudioExcerpt
from robustsurg_deploy.video.frame import Frame, Source
from robustsurg_deploy.video.writer import CONTAINERS, VideoWriter


class Sink(Protocol):
    destination: Destination

    def write(self, result: Result) -> None: ...

    def close(self, partial: str | None) -> None:
        """`partial` is why the run stopped early, if it did."""


class VideoSink:
    def __init__(
        self, destination: Destination, overlay: Overlay, rate: Fraction, audio: AudioExcerpt | None
    ) -> None:
        self.destination, self._overlay, self._audio = destination, overlay, audio
        self._writer = VideoWriter(destination.working, rate)
        self._encoder: Worker[Frame] | None = None

    def write(self, result: Result) -> None:
        self._encoder = self._encoder or Worker(self._writer.write)
        self._encoder.put(replace(result.source, pixels=self._overlay(result)))

    def close(self, partial: str | None) -> None:
        if self._encoder:
            self._encoder.finish()
        self._writer.close(self._audio, "partial" if partial else None)


class PictureSink:
    def __init__(self, destination: Destination, overlay: Overlay) -> None:
        self.destination, self._overlay = destination, overlay

    def write(self, result: Result) -> None:
        with replacing(self.destination.working) as scratch:
            PIL.Image.fromarray(self._overlay(result)).save(scratch)

    def close(self, partial: str | None) -> None:
        pass


def overlay_sink(
    path: Path, overwrite: bool, overlay: Overlay, source: Source, audio: AudioExcerpt | None
) -> Sink:
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES and source.frame_count == 1:
        return PictureSink(Destination(path, overwrite), overlay)
    if suffix not in CONTAINERS:
        raise InputError(f"{path}: the overlay's name must end in {', '.join(CONTAINERS)}")
    return VideoSink(Destination(path, overwrite), overlay, source.rate, audio)


class MaskSink:
    """Palette PNGs whose values are class ids, named by frame index."""

    def __init__(self, folder: Path, overwrite: bool, description: ModelDescription) -> None:
        self.destination = Destination(folder, overwrite, owned=r"\d{6,}\.png")
        self._palette = [level for info in description.classes for level in info.colour]

    def write(self, result: Result) -> None:
        picture = PIL.Image.fromarray(result.mask)
        picture.putpalette(self._palette)
        notes = PIL.PngImagePlugin.PngInfo()
        notes.add_text("index", str(result.index))
        notes.add_text("time", f"{result.time:.6f}")
        with replacing(self.destination.working / f"{result.index:06d}.png") as scratch:
            picture.save(scratch, pnginfo=notes, compress_level=2, bits=8)

    def close(self, partial: str | None) -> None:
        pass
