"""Make small videos with known content."""

import io
from fractions import Fraction

import av
import numpy as np
import PIL.Image

COLOURS = [(200, 60, 40), (40, 180, 70), (50, 70, 210), (220, 200, 60)]


def quadrants(height=96, width=128):
    """A picture in which every turn, flip and colour error shows."""
    picture = np.empty((height, width, 3), np.uint8)
    picture[: height // 2, : width // 2], picture[: height // 2, width // 2 :] = COLOURS[:2]
    picture[height // 2 :, : width // 2], picture[height // 2 :, width // 2 :] = COLOURS[2:]
    return picture


def quadrant_colours(picture):
    height, width = picture.shape[:2]
    return np.array([picture[height * y // 4, width * x // 4] for y in (1, 3) for x in (1, 3)], int)


def numbered(count, height=96, width=128):
    """Noisy pictures whose number `number_of` reads back after compression."""
    random = np.random.default_rng(0)
    pictures = random.integers(0, 255, (count, height, width, 3), np.uint8)
    for number, picture in enumerate(pictures):
        picture[:32] = 20 + 4 * (number % 56)
    return list(pictures)


def number_of(picture):
    return round((picture[8:20].mean() - 20) / 4)


def write_clip(
    path,
    pictures,
    codec="libx264",
    rate=25,
    stamps=None,
    pix_fmt="yuv420p",
    options=None,
    container_options=None,
    convert=None,
    configure=lambda stream: None,
    audio_seconds=0,
    tags=None,
):
    """`stamps` are in milliseconds; `convert` holds arguments for VideoFrame.reformat."""
    with av.open(path, "w", container_options=container_options or {}) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate, dict(options or {}))
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.bit_rate = pix_fmt, 3_000_000
        time_base = Fraction(1, 1000) if stamps else 1 / Fraction(rate)
        context.time_base = time_base
        configure(stream)
        sound = container.add_stream("aac", 48000, layout="mono") if audio_seconds else None
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame = frame.reformat(format=pix_fmt, **(convert or {}))
            frame.pts, frame.time_base = stamps[index] if stamps else index, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if sound:
            write_tone(container, sound, audio_seconds)
    return path


def remux(source, target, change):
    """Copy the video's packets, calling `change` with each one's number and the packet."""
    with av.open(source) as reading, av.open(target, "w") as writing:
        stream = writing.add_stream_from_template(reading.streams.video[0])
        for number, packet in enumerate(each for each in reading.demux() if each.size):
            change(number, packet)
            packet.stream = stream
            writing.mux(packet)
    return target


def write_tone(container, stream, seconds):
    samples = np.sin(np.arange(int(48000 * seconds)) / 20).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None] / 2, "fltp", "mono")
    frame.sample_rate, frame.pts, frame.time_base = 48000, 0, Fraction(1, 48000)
    container.mux(stream.encode(frame) + stream.encode(None))


def read_clip(path):
    """Each frame's time and RGB picture, as a player would show them."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
        return [frame.time for frame in frames], [f.to_ndarray(format="rgb24") for f in frames]


def encoded(picture, kind="PNG"):
    PIL.Image.fromarray(picture).save(content := io.BytesIO(), kind)
    return content.getvalue()
