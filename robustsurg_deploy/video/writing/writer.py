"""Write H.264 that browsers play, and that still plays if writing stops part-way."""

import contextlib
import heapq
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.bitstream import BitStreamFilterContext

from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.video.frame import Frame
from robustsurg_deploy.video.pyav import Packet
from robustsurg_deploy.video.writing.audio import AudioExcerpt, encode_audio
from robustsurg_deploy.video.writing.encoding import TIME_BASE, Codec, CodecChoice, Encoder

CONTAINERS = {".mp4": "mp4", ".m4v": "mp4", ".mov": "mov", ".mkv": "matroska"}
# Self-contained half-second fragments, each flushed as it ends.
FRAGMENTED = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
DROP_SEI = "filter_units=remove_types=6"


class VideoWriter:
    def __init__(
        self, path: Path, rate: Fraction, codec: CodecChoice = lambda size: Codec()
    ) -> None:
        self._path = path
        self._rate = rate
        self._codec = codec
        self._container: Any = None
        self._held: Packet | None = None

    def write(self, frame: Frame) -> None:
        if self._container is None:
            self._container = av.open(
                f"file:{self._path}", "w", "mp4", container_options=FRAGMENTED
            )
            self._encoder = Encoder(self._container, frame, self._rate, self._codec(frame.size))
        self._mux(self._encoder.encode(frame))

    def _mux(self, packets: list[Packet]) -> None:
        """Runs one packet behind, since a frame lasts until the next one begins."""
        for packet in packets:
            self._release(packet.pts or 0)
            self._held = packet

    def _release(self, end: int) -> None:
        held = self._held
        self._held = None
        if held is not None:
            held.duration = end - (held.pts or 0)
            self._container.mux(held)

    def close(
        self, audio: AudioExcerpt | None = None, comment: str | None = None, bare: bool = False
    ) -> None:
        """Finish as an ordinary file, index first. If that fails, the fragments remain.

        `bare` leaves out even the names and settings of the encoder and the muxer.
        """
        if self._container is None:
            return
        container = self._container
        encoder = self._encoder
        try:
            self._mux(encoder.flush())
            self._release(encoder.end)
        except OSError:
            with contextlib.suppress(OSError):
                container.close()
            raise
        finally:
            self._container = None
        container.close()
        span = encoder.origin, encoder.origin + float(encoder.end * TIME_BASE)
        excerpt = audio.between(*span) if audio else None
        with replacing(self._path) as scratch:
            _remux(self._path, scratch, excerpt, comment, bare)


def _remux(
    fragments: Path, target: Path, audio: AudioExcerpt | None, comment: str | None, bare: bool
) -> None:
    kind = CONTAINERS[target.suffix.lower()]
    options = {} if kind == "matroska" else {"movflags": "faststart"}
    if bare:
        options["fflags"] = "bitexact"
    with (
        av.open(f"file:{fragments}") as source,
        av.open(f"file:{target}", "w", kind, container_options=options) as output,
    ):
        if comment:
            output.metadata["comment"] = comment
        video = output.add_stream_from_template(source.streams.video[0])
        without_notes = BitStreamFilterContext(DROP_SEI, source.streams.video[0]) if bare else None

        def video_packets() -> Iterator[Packet]:
            for packet in filter(lambda each: each.size, source.demux()):
                for kept in without_notes.filter(packet) if without_notes else [packet]:
                    kept.stream = video
                    yield kept

        tracks = [video_packets()]
        if audio:
            tracks.append(encode_audio(audio, output))
        for packet in heapq.merge(*tracks, key=lambda p: (p.dts or 0) * p.time_base):
            output.mux(packet)
