"""Choose the kind of source for what a user named."""

import functools
from pathlib import Path
from typing import Any

import av

from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.addresses import Address, cause_of, parse_address
from robustsurg_deploy.video.reading.dicom import is_dicom, open_dicom
from robustsurg_deploy.video.reading.feeds import Patience, reconnecting_feed
from robustsurg_deploy.video.reading.file_source import FORMATS, FileSource, open_container
from robustsurg_deploy.video.reading.image_source import ImageSource
from robustsurg_deploy.video.reading.live import LiveSource, at_own_pace
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.span import Span


def open_source(
    source: str | Path | int,
    span: Span | None = None,
    live: bool = False,
    patience: Patience | None = None,
    cores: Cores | None = None,
) -> Source:
    """A video, an image, a folder of frames, a URL or a camera.

    `live` plays a recording at its own pace, dropping the frames that are not taken in time.
    """
    span = span or Span()
    address = address_of(source)
    if address:
        opened = _open_address(address, span, patience or Patience())
    else:
        opened = _open_path(Path(str(source)), span)
    if isinstance(opened, FileSource):
        opened.threads = (cores or Cores()).decoder
    return at_own_pace(opened) if live and not opened.is_live else opened


def address_of(source: str | Path | int) -> Address | None:
    """None for a file or a folder."""
    text = str(source)
    is_number = text.isdecimal() and (isinstance(source, int) or not Path(text).exists())
    return parse_address(f"camera:{text}" if is_number else text)


def _open_address(address: Address, span: Span, patience: Patience) -> Source:
    opened = []  # a sender may serve one client only, so the feed goes on with this connection
    if address.target.startswith("http"):  # may be a recording on a web server, not a feed
        try:
            opened.append(address.open(patience.timeout))
        except (av.FFmpegError, OSError) as error:
            raise InputError(f"{address.name}: no video received ({cause_of(error)})") from None
        if opened[0].duration is not None or _has_a_length(opened[0]):
            opened[0].close()
            return FileSource(address.name, lambda: address.open(patience.timeout), span)
    return LiveSource(
        address.name, functools.partial(reconnecting_feed, address, patience, opened=opened), span
    )


def _has_a_length(container: Any) -> bool:
    """A playlist or a camera's snapshot has one too, but is only the present part of a feed."""
    return container.format.name.split(",")[0] in FORMATS.split(",") and container.size > 0


def _open_path(path: Path, span: Span) -> Source:
    if path.is_dir():
        if not (images := find_files(path, IMAGE_SUFFIXES)):
            raise InputError(f"{path}: the folder has no images or videos")
        return ImageSource(path, images, span)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return open_file(path, span)


def open_file(path: Path, span: Span) -> Source:
    if path.suffix.lower() in IMAGE_SUFFIXES and not is_dicom(path):
        return ImageSource(path, [path], span)
    return open_recording(path, span, path.name)


def open_recording(path: Path, span: Span, name: str) -> Source:
    """A video or a DICOM file, by its content. `name` is what messages call it."""
    if is_dicom(path):
        return open_dicom(path, span, name)
    return FileSource(name, lambda: open_container(path, name), span, path)
