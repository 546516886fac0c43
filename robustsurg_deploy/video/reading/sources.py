"""Choose the kind of source for what a user named."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import av

from robustsurg_deploy.support.cores import Cores
from robustsurg_deploy.support.errors import InputError, SettingError
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.addresses import Address, cause_of, parse_address
from robustsurg_deploy.video.reading.dicom import is_dicom, open_dicom
from robustsurg_deploy.video.reading.feeds import Patience, reconnecting_feed
from robustsurg_deploy.video.reading.file_source import FORMATS, FileSource, open_container
from robustsurg_deploy.video.reading.image_source import ImageSource
from robustsurg_deploy.video.reading.joined import JoinedSource, Part, in_recorded_order, videos_of
from robustsurg_deploy.video.reading.live import LiveSource, at_own_pace
from robustsurg_deploy.video.reading.options import Reading
from robustsurg_deploy.video.reading.stereo import LeftEye
from robustsurg_deploy.video.source import Omissions, Source
from robustsurg_deploy.video.span import Span


def open_source(
    source: str | Path | int | Sequence[str | Path],
    span: Span | None = None,
    live: bool = False,
    patience: Patience | None = None,
    cores: Cores | None = None,
    reading: Reading | None = None,
    ca_file: Path | None = None,
) -> Source:
    """A video, an image, a folder of frames, a URL, a camera, or a list of recordings to join.

    `live` plays a recording at its own pace, dropping the frames that are not taken in time.
    `ca_file` holds the authorities to trust for TLS, in place of the system's.
    """
    span = span or Span()
    cores = cores or Cores()
    reading = reading or Reading()
    opened: Source
    if not isinstance(source, str | Path | int):
        opened = _open_joined(source, span, reading)
    elif address := address_of(source):
        address = replace(address, ca_file=ca_file)
        opened = _open_address(address, span, reading, patience or Patience(), cores)
    else:
        opened = _open_path(Path(str(source)), span, reading)
    for video in videos_of(opened):
        video.cores = cores
    return at_own_pace(opened) if live and not opened.is_live else opened


def address_of(source: str | Path | int) -> Address | None:
    """None for a file or a folder."""
    text = str(source)
    is_number = text.isdecimal() and (isinstance(source, int) or not Path(text).exists())
    return parse_address(f"camera:{text}" if is_number else text)


def _open_joined(inputs: Sequence[str | Path], span: Span, reading: Reading) -> Source:
    if not inputs or any(map(address_of, inputs)):
        raise SettingError("only files and folders of frames can be joined; name at least one")
    given = [Path(each) for each in inputs]
    paths = in_recorded_order(given)
    if len(paths) == 1:
        return _open_path(paths[0], span, reading)
    joined = JoinedSource([_open_path(path, Span(), reading) for path in paths], span)
    if paths != given:
        joined.omissions.note("its parts are taken in the order of their numbers")
    return joined


def _open_address(
    address: Address, span: Span, reading: Reading, patience: Patience, cores: Cores
) -> Source:
    opened = []  # a sender may serve one client only, so the feed goes on with this connection
    if address.target.startswith("http"):  # may be a recording on a web server, not a feed
        try:
            opened.append(address.open(patience.timeout))
        except (av.FFmpegError, OSError) as error:
            cause = cause_of(error, address.target)
            raise InputError(f"{address.name}: no video received ({cause})") from None
        if opened[0].duration is not None or _has_a_length(opened[0]):
            opened[0].close()
            return FileSource(address.name, lambda: address.open(patience.timeout), span, reading)
    omissions = Omissions(address.name)
    reading.note_unused_rate(omissions)
    eye = LeftEye(reading.stereo, omissions)
    feed = functools.partial(reconnecting_feed, address, patience, eye, cores, opened)
    return LiveSource(address.name, feed, span, omissions)


def _has_a_length(container: Any) -> bool:
    """A playlist or a camera's snapshot has one too, but is only the present part of a feed."""
    return container.format.name.split(",")[0] in FORMATS.split(",") and container.size > 0


def _open_path(path: Path, span: Span, reading: Reading) -> Part:
    if path.is_dir():
        if not (images := find_files(path, IMAGE_SUFFIXES)):
            raise InputError(f"{path}: the folder has no images or videos")
        return ImageSource(path, images, span, reading)
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    return open_file(path, span, reading)


def open_file(path: Path, span: Span, reading: Reading | None = None) -> Part:
    if path.suffix.lower() in IMAGE_SUFFIXES and not is_dicom(path):
        return ImageSource(path, [path], span, reading or Reading())
    return open_recording(path, span, path.name, reading)


def open_recording(path: Path, span: Span, name: str, reading: Reading | None = None) -> Part:
    """A video or a DICOM file, by its content. `name` is what messages call it."""
    reading = reading or Reading()
    if is_dicom(path):
        return open_dicom(path, span, name, reading)
    return FileSource(name, functools.partial(open_container, path, name), span, reading, path)
