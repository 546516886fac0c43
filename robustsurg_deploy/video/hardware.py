"""NVIDIA's video decoder and encoder, where they open. Neither has run on a GPU."""

import contextlib
from fractions import Fraction
from typing import Any

import av
from av.codec.hwaccel import HWAccel

from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.video.reading.file_source import FileSource
from robustsurg_deploy.video.reading.joined import videos_of
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.writing.encoding import Codec

NVENC = Codec(
    "h264_nvenc", {"preset": "p3", "rc": "vbr", "cq": "23", "b": "0", "bf": "0", "g": "50"}
)


def decode_on_gpu(source: Source) -> bool:
    """Switch each video file to NVDEC if that can decode its first frame. True if any did."""
    switched = [_switch_to_nvdec(video) for video in videos_of(source) if video.path]
    return any(switched)


def _switch_to_nvdec(video: FileSource) -> bool:
    opener = video.open  # only it knows where in the file the video is

    def open_with_nvdec() -> Any:
        return opener(hwaccel=HWAccel("cuda", allow_software_fallback=False))

    with (
        contextlib.suppress(av.FFmpegError, InputError, RuntimeError),
        open_with_nvdec() as container,
    ):
        if next(container.decode(container.streams.best("video")), None):
            video.open = open_with_nvdec
            return True
    return False


def can_encode(codec: Codec, height: int, width: int) -> bool:
    try:
        context = av.CodecContext.create(codec.name, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.height = height + height % 2
        context.width = width + width % 2
        context.pix_fmt = "yuv420p"
        context.time_base = Fraction(1, 25)
        context.options = dict(codec.options)
        context.open()
    except (av.FFmpegError, ValueError):  # no GPU, no free session, or a size past its limits
        return False
    return True


class Codecs:
    """Chooses a run's decoder and encoder, and says which ran."""

    def __init__(self, source: Source, cores: Cores, on_gpu: bool) -> None:
        self._cores = cores
        self._on_gpu = on_gpu
        is_nvdec = on_gpu and decode_on_gpu(source)
        self._ran = ["decoded with NVDEC" if is_nvdec else "decoded in software"]

    def encoder_for(self, size: Size) -> Codec:
        is_nvenc = self._on_gpu and can_encode(NVENC, *size)
        self._ran[1:] = ["encoded with NVENC" if is_nvenc else "encoded in software"]
        return NVENC if is_nvenc else Codec(threads=self._cores.encoder)

    def __str__(self) -> str:
        return ", ".join(self._ran)
