"""Carry a recording's sound into its overlay, when the user asks for that."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import av

from robustsurg_deploy.video.pyav import Packet

SAMPLE_RATE = 48000


class Track(NamedTuple):
    """The sound of one file."""

    open: Callable[[], Any]
    shift: float  # takes the file's own times to the recording's


@dataclass(frozen=True)
class AudioExcerpt:
    tracks: Sequence[Track]  # one after another
    start: float = 0
    end: float = float("inf")

    def between(self, start: float, end: float) -> "AudioExcerpt":
        return replace(self, start=start, end=end)


def encode_audio(excerpt: AudioExcerpt, output: Any) -> Iterator[Packet]:
    """Adds an AAC stream to `output` now, and returns its packets."""
    stream = output.add_stream("aac", SAMPLE_RATE, layout="stereo")

    def packets() -> Iterator[Packet]:
        position = 0
        for track in excerpt.tracks:
            is_in_step = False
            for time, chunk in _chunks(track, excerpt):
                if not is_in_step:  # each file's sound begins with its own picture
                    due = round((time - excerpt.start) * SAMPLE_RATE)
                    if due + chunk.samples // 2 < position:
                        continue
                    position = max(position, due)
                    is_in_step = True
                chunk.pts = position
                chunk.time_base = Fraction(1, SAMPLE_RATE)
                position += chunk.samples
                yield from stream.encode(chunk)
        yield from stream.encode(None)

    return packets()


def _chunks(track: Track, excerpt: AudioExcerpt) -> Iterator[tuple[float, av.AudioFrame]]:
    resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
    # A cut-off file's sound simply ends where its picture does.
    with track.open() as source, contextlib.suppress(av.InvalidDataError):
        for sound in source.decode(audio=0):
            time = (sound.time or 0) + track.shift
            if time >= excerpt.end:
                return
            if time + sound.samples / sound.sample_rate / 2 >= excerpt.start:
                yield from ((time, chunk) for chunk in resampler.resample(sound))
