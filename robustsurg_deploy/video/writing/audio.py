"""Carry a recording's sound into its overlay, when the user asks for that."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import av

from robustsurg_deploy.video.pyav import Packet

SAMPLE_RATE = 48000


@dataclass(frozen=True)
class AudioExcerpt:
    open: Callable[[], Any]
    start: float  # on the file's own clock
    end: float = float("inf")

    def between(self, start: float, end: float) -> "AudioExcerpt":
        """The part between two times that count from this excerpt's start."""
        return replace(self, start=self.start + start, end=self.start + end)


def encode_audio(excerpt: AudioExcerpt, output: Any) -> Iterator[Packet]:
    """Adds an AAC stream to `output` now, and returns its packets."""
    stream = output.add_stream("aac", SAMPLE_RATE, layout="stereo")

    def packets() -> Iterator[Packet]:
        position = None
        for time, chunk in _chunks(excerpt):
            if position is None:
                position = max(0, round((time - excerpt.start) * SAMPLE_RATE))
            chunk.pts = position
            chunk.time_base = Fraction(1, SAMPLE_RATE)
            position += chunk.samples
            yield from stream.encode(chunk)
        yield from stream.encode(None)

    return packets()


def _chunks(excerpt: AudioExcerpt) -> Iterator[tuple[float, av.AudioFrame]]:
    resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
    # A cut-off file's sound simply ends where its picture does.
    with excerpt.open() as source, contextlib.suppress(av.InvalidDataError):
        for sound in source.decode(audio=0):
            time = sound.time or 0
            if time >= excerpt.end:
                return
            if time + sound.samples / sound.sample_rate / 2 >= excerpt.start:
                yield from ((time, chunk) for chunk in resampler.resample(sound))
