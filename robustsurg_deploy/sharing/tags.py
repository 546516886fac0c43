"""What a recording is called in anything that is made to be passed on."""

import hashlib
import os
import re
import secrets
from pathlib import Path
from typing import BinaryIO

from robustsurg_deploy.data.origins import lone_video, origin_of
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.phantom import LABEL
from robustsurg_deploy.video.source import Source

TAGGED_BYTES = 1 << 20
LEADING_FILE = re.compile(r"^(left out ).*(?=: )|^.*\.\w+(?=: )", re.DOTALL)


def recording_tag(path: Path) -> str:
    """From its content, so it is the same wherever the recording is kept."""
    with path.open("rb") as file:
        return content_tag(file)


def content_tag(file: BinaryIO) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    content = file.read(TAGGED_BYTES) + str(size).encode()
    return f"rec-{hashlib.sha256(content).hexdigest()[:10]}"


def picture_tags(folder: Path) -> list[str]:
    """A folder's pictures may be of several videos, as case1_001.png and case2_001.png are."""
    paths = find_files(folder, IMAGE_SUFFIXES)
    tags: dict[str | None, str] = {}
    videos = [video_of_picture(path) for path in paths]
    for video, path in zip(videos, paths, strict=True):
        if video not in tags:
            tags[video] = recording_tag(path)
    return [tags[video] for video in videos]


def video_of_picture(picture: Path) -> str | None:
    """None if its name tells of no video."""
    video = origin_of(Path(picture.stem))[0]
    return None if video == lone_video(picture.stem, None) else video


def source_tag(source: Source) -> str:
    """That of its first file. A feed's is new each time."""
    if source.name == LABEL:
        return LABEL
    for path in source.paths:
        for file in find_files(path, IMAGE_SUFFIXES) if path.is_dir() else [path]:
            if file.is_file():
                return recording_tag(file)
    return f"feed-{secrets.token_hex(5)}"


def without_names(message: str, source: Source) -> str:
    """A note or an error about a source. Those that name a file begin with its name."""
    if message.startswith(f"{source.name}: "):
        return without_names(message.removeprefix(f"{source.name}: "), source)
    for number, path in enumerate(source.paths, start=1):
        if message.startswith((f"{path.name}: ", f"{path.name} is ")):
            return f"part {number}{message.removeprefix(path.name)}"
    return LEADING_FILE.sub(r"\1a file", message)
