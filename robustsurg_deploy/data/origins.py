"""Which video and split a frame belongs to, from its path."""

import re
from pathlib import Path

from robustsurg_deploy.support.errors import InputError

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test"}
NOT_VIDEOS = frozenset({"images", "default", "data"})  # folders that labelling tools add
UPLOAD_MARKS = re.compile(
    r"^[0-9a-f]{8}(-|__)(?=\D)|_(jpe?g|png)\.rf\.\w+$"
)  # and what they rename
NUMBERED = re.compile(r"(.+)[_ .-](?:frame|img|image|f|t)?\d+(?:ms)?|(.+?)frame\d+", re.IGNORECASE)


def split_named_in(*names: str) -> str | None:
    return next((SPLITS[name.lower()] for name in names if name.lower() in SPLITS), None)


def origin_of(key: Path, video_pattern: re.Pattern[str] | None = None) -> tuple[str, str | None]:
    """The video is the pattern's group, else the folder, else the name before a frame number.

    `key` is the frame's path within its dataset, without a suffix.
    """
    split = split_named_in(*key.parent.parts)
    if video_pattern:
        if not (match := video_pattern.search(key.as_posix())):
            raise InputError(f"{key}: does not match the class file's video_pattern")
        return match[1], split
    folders = [p for p in key.parent.parts if p not in NOT_VIDEOS and p.lower() not in SPLITS]
    if folders:
        return "/".join(folders), split
    numbered = NUMBERED.fullmatch(UPLOAD_MARKS.sub("", key.name))
    return numbered[1] or numbered[2] if numbered else lone_video(key.name, split), split


def lone_video(stem: str, split: str | None) -> str:
    """What stands for the video of a frame whose name shows none."""
    return f"{split or 'images'}/{stem}"
