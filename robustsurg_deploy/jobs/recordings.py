"""Which recordings a folder holds, and what else is in it that will not be segmented."""

import contextlib
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files, natural_key
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.reading.dicom import is_dicom
from robustsurg_deploy.video.reading.file_source import VIDEO_SUFFIXES
from robustsurg_deploy.video.reading.sources import open_file
from robustsurg_deploy.video.span import Span

TAG = r"-[0-9a-f]{8}"
# What an archive's run writes, which may be inside the archive.
OURS = re.compile(rf".*{TAG}(_(overlay|masks)(\.partial)?\.(mp4|mkv).*)")
OURS_AMONG_OUTPUTS = re.compile(rf".*{TAG}|finished|summary\.csv")
NEVER_FOOTAGE = frozenset({"thumbs.db", "desktop.ini", "dicomdir"})


@dataclass
class Contents:
    recordings: list[Path] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)  # with the reason
    picture_folders: list[Path] = field(default_factory=list)


def contents_of(folder: Path, outputs: Collection[Path] = ()) -> Contents:
    """At any depth. `outputs` are the folders that this run writes to."""
    found = Contents()
    resolved = {path.resolve() for path in outputs}
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_output = Path(parent).resolve() in resolved

        def is_theirs(name: str, is_output: bool = is_output) -> bool:
            is_ours = OURS.fullmatch(name) or (is_output and OURS_AMONG_OUTPUTS.fullmatch(name))
            return not (is_ours or name.startswith(".") or name.lower() in NEVER_FOOTAGE)

        folders[:] = filter(is_theirs, folders)
        pictures = 0
        for path in (Path(parent, name) for name in filter(is_theirs, names)):
            if path.suffix.lower() in IMAGE_SUFFIXES:
                pictures += 1
            elif path.suffix.lower() in VIDEO_SUFFIXES or _is_dicom(path):
                found.recordings.append(path)
            else:
                found.left_out[path] = "not a known kind of video; name it as an input to try it"
        if pictures:
            found.picture_folders.append(Path(parent))
            found.left_out[Path(parent)] = f"{pictures} pictures; name the folder to segment them"
    found.recordings.sort(key=natural_key)
    return found


def _is_dicom(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.is_file() and is_dicom(path)
    return False


def is_folder_of_frames(folder: Path, videos: Sequence[Path]) -> bool:
    """Pictures beside videos are snapshots if the videos have more frames than they."""
    pictures = len(find_files(folder, IMAGE_SUFFIXES))
    frames = 0
    for video in videos:
        if not pictures or frames > pictures:
            return False
        with contextlib.suppress(InputError, OSError):
            frames += open_file(video, Span()).frame_count or pictures + 1
    return frames <= pictures


def list_inputs(
    inputs: Sequence[str], outputs: Collection[Path] = (), nested_frames: bool = False
) -> Contents:
    """With `nested_frames`, a folder without videos gives each folder of pictures within it."""
    listed = Contents()
    for path in map(Path, inputs):
        found = contents_of(path, outputs) if path.is_dir() else Contents([path])
        if nested_frames and found.picture_folders and not found.recordings:
            found = Contents(sorted(found.picture_folders, key=natural_key))
        elif path.is_dir() and is_folder_of_frames(path, found.recordings):
            stray = dict.fromkeys(found.recordings, "a video in a folder of frames")
            found = Contents([path], stray)
        listed.recordings += (each.resolve() for each in found.recordings)
        listed.left_out |= {each.resolve(): why for each, why in found.left_out.items()}
    listed.recordings = list(dict.fromkeys(listed.recordings))
    return Contents(
        listed.recordings,
        {path: why for path, why in listed.left_out.items() if path not in listed.recordings},
    )
