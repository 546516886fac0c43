"""Which video and split a frame belongs to, from its path."""

import re
from pathlib import Path

from robustsurg_deploy.support.errors import InputError

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test", "holdout": "test"}
# As in train2017, val_set and obj_test_data.
SPLIT_NAME = re.compile(r"(?:obj_)?([a-z]+?)(?:[_ -]?(?:20\d\d|set|data|images))?")
NOT_VIDEOS = frozenset({"images", "default", "data", "jpegimages"})  # labelling tools add these
# What tools add to a picture's name as they upload, copy or augment it.
TOOL_MARKS = re.compile(
    r"^([0-9a-f]{8}(-|__))+(?=\D)|(_(jpe?g|png|bmp))?\.rf\.\w+$|"
    r"(?<=\d)([_ -]+(aug(mented)?|copy|[hv]?flip(ped)?|rot(ated)?)[_ -]?\d*| ?\(\d+\))+$",
    re.IGNORECASE,
)
NUMBERED = re.compile(r"(.+)[_ .-](?:frame|img|image|f|t)?\d+(?:ms)?|(.+?)frame\d+", re.IGNORECASE)
# A video's name ends with its suffix or its date, or before a time.
ENDS_OF_A_VIDEO = (
    re.compile(r"(.+?[._](?:mp4|mov|avi|mkv|mpe?g|wmv))[_ .#-].*\d.*", re.IGNORECASE),
    re.compile(r"((?:.*\D)?20\d\d[_.-][01]\d[_.-][0-3]\d)(?:[_ .T-]\d+)+"),
    re.compile(r"(.+?)[_ .-]t?\d\d?([_.:-])[0-5]\d\2[0-5]\d(?:[_.,-]\d{2,3})?"),
    re.compile(r"(.+?)[_ .-](?:\d\d?h)?\d\d?m\d\d?s\d*"),
    re.compile(r"(.+?)[_ -]t?\d+\.\d{1,3}s?"),
)
FIRST_NUMBER = re.compile(r"(.*?\d)(?:[_ .-]\d+)+(?:[_ .-]frame)?")  # of those that end a name
ANY_PICTURE = r"(?:frame|image|img|pic|picture|photo|snapshot|screenshot|still|capture|vlcsnap)s?"
NUMBERED_PICTURE = re.compile(rf"({ANY_PICTURE})[_ .-]?\d+[_ .-].*\d", re.IGNORECASE)


def split_named_in(*names: str) -> str | None:
    matches = filter(None, (SPLIT_NAME.fullmatch(name.lower()) for name in names))
    return next((SPLITS[match[1]] for match in matches if match[1] in SPLITS), None)


def origin_of(key: Path, video_pattern: re.Pattern[str] | None = None) -> tuple[str, str | None]:
    """The video is the pattern's group, else the folder, else the name before a frame number.

    `key` is the frame's path within its dataset, without a suffix.
    """
    split = split_named_in(*key.parent.parts)
    if video_pattern:
        if not (match := video_pattern.search(key.as_posix())):
            raise InputError(f"{key}: does not match the class file's video_pattern")
        return match[1], split
    folders = [p for p in key.parent.parts if p.lower() not in NOT_VIDEOS and not split_named_in(p)]
    return "/".join(folders) or video_named_in(key.name) or lone_video(key.name, split), split


def video_named_in(stem: str) -> str | None:
    """Where a number may be a video's or a frame's, it is the frame's, which cannot leak."""
    name = without_tool_marks(stem)
    for pattern in (NUMBERED_PICTURE, *ENDS_OF_A_VIDEO):
        if match := pattern.fullmatch(name):
            return match[1]
    if not (numbered := NUMBERED.fullmatch(name)):
        return None
    video = numbered[1] or numbered[2]
    shortened = FIRST_NUMBER.fullmatch(video)
    return shortened[1] if shortened else video


def without_tool_marks(stem: str) -> str:
    return TOOL_MARKS.sub("", stem)


def lone_video(stem: str, split: str | None) -> str:
    """What stands for the video of a frame whose name shows none. Its copies share it."""
    return f"{split or 'images'}/{without_tool_marks(stem)}"


def is_unnamed(video: str) -> bool:
    """Whether it is a lone frame's, or a word such as `frame` that any video's frames may have."""
    return bool(re.fullmatch(rf"(images|train|val|test)/.*|{ANY_PICTURE}", video, re.IGNORECASE))
