"""The outputs of a run: an overlay video or picture, and mask files."""

import json
import sys
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Protocol, TextIO

import PIL.Image
import PIL.PngImagePlugin

from robustsurg_deploy.analysis.plain_data import result_record
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.drawing.overlay import Overlay
from robustsurg_deploy.outputs.destinations import Destination
from robustsurg_deploy.outputs.masks.stored import (
    CLASSES_FILE,
    StoredMask,
    class_table,
    encode_mask,
)
from robustsurg_deploy.outputs.masks.video import SUFFIX, MaskVideoWriter
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.support.files import replacing, write_json
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.sound import has_sound, sound_of
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.writing.audio import AudioExcerpt
from robustsurg_deploy.video.writing.encoding import CodecChoice
from robustsurg_deploy.video.writing.sender import VideoSender
from robustsurg_deploy.video.writing.writer import CONTAINERS, VideoWriter

STANDARD_OUTPUT = Path("-")


class Sink(Protocol):
    @property
    def destination(self) -> Destination | None:
        """None if it writes no file."""

    def write(self, result: Result) -> None: ...

    def close(self, partial: str | None) -> None:
        """`partial` is why the run stopped early, if it did."""


class VideoSink:
    def __init__(
        self,
        destination: Destination,
        overlay: Overlay,
        rate: Fraction,
        audio: Callable[[], AudioExcerpt | None],
        codec: CodecChoice,
    ) -> None:
        self.destination = destination
        self._overlay = overlay
        self._audio = audio
        self._writer = VideoWriter(destination.working, rate, codec)

    def write(self, result: Result) -> None:
        self._writer.write(self._overlay.video_frame(result))

    def close(self, partial: str | None) -> None:
        self._writer.close(self._audio(), "partial" if partial else None)


class StreamSink:
    destination = None

    def __init__(self, sender: VideoSender, overlay: Overlay) -> None:
        self._overlay = overlay
        self._sender = sender

    def write(self, result: Result) -> None:
        self._sender.write(self._overlay.video_frame(result))

    def close(self, partial: str | None) -> None:
        self._sender.close()


class LinesSink:
    """A line of JSON for each frame, as soon as it is known."""

    def __init__(self, destination: Destination | None, description: ModelDescription) -> None:
        """Without a destination it prints them."""
        self.destination = destination
        self._classes = description.class_names
        self._file: TextIO | None = None if destination else sys.stdout

    def write(self, result: Result) -> None:
        if self._file is None and self.destination:
            self._file = self.destination.working.open("w", encoding="utf-8")
        line = json.dumps(result_record(result, self._classes))
        print(line, file=self._file, flush=True)

    def close(self, partial: str | None) -> None:
        if self._file and self.destination:
            self._file.close()


class PictureSink:
    def __init__(self, destination: Destination, overlay: Overlay) -> None:
        self.destination = destination
        self._overlay = overlay

    def write(self, result: Result) -> None:
        with replacing(self.destination.working) as scratch:
            PIL.Image.fromarray(self._overlay(result)).save(scratch)

    def close(self, partial: str | None) -> None:
        pass


def overlay_sink(
    destination: Destination,
    overlay: Overlay,
    source: Source,
    keep_audio: bool,
    codec: CodecChoice,
) -> Sink:
    path = destination.path
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES and source.frame_count == 1:
        return PictureSink(destination, overlay)
    if suffix not in CONTAINERS:
        raise InputError(f"{path}: the overlay's name must end in {', '.join(CONTAINERS)}")
    if keep_audio and source.is_live:
        raise SettingError("--keep-audio works on recordings, and not with a live source")
    if keep_audio and not has_sound(source):
        source.omissions.note("has no sound to keep")

    def audio() -> AudioExcerpt | None:
        return sound_of(source) if keep_audio else None

    return VideoSink(destination, overlay, source.rate, audio, codec)


class MaskFolderSink:
    """Palette PNGs whose values are class ids, named by frame index."""

    def __init__(self, destination: Destination, description: ModelDescription) -> None:
        self.destination = destination
        self._classes = description.classes
        self._has_table = False

    def write(self, result: Result) -> None:
        folder = self.destination.working
        if not self._has_table:
            write_json(folder / CLASSES_FILE, class_table(self._classes))
            self._has_table = True
        stored = StoredMask(result.index, result.time, result.mask)
        with replacing(folder / f"{result.index:06d}.png") as scratch:
            scratch.write_bytes(encode_mask(stored, self._classes))

    def close(self, partial: str | None) -> None:
        pass


class MaskVideoSink:
    def __init__(
        self, destination: Destination, description: ModelDescription, rate: Fraction
    ) -> None:
        self.destination = destination
        self._writer = MaskVideoWriter(self.destination.working, rate, description.classes)

    def write(self, result: Result) -> None:
        stored = StoredMask(result.index, result.time, result.mask)
        self._writer.write(stored, result.source.duration)

    def close(self, partial: str | None) -> None:
        self._writer.close()


def is_mask_video(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX and not path.is_dir()


def mask_sink(destination: Destination, description: ModelDescription, rate: Fraction) -> Sink:
    if destination.place.part:
        return MaskFolderSink(destination, description)
    return MaskVideoSink(destination, description, rate)
