"""Which recordings a folder holds, and what else is in it that will not be segmented."""

import contextlib
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from robustsurg_deploy.jobs.naming import tag_of
from robustsurg_deploy.outputs import migration
from robustsurg_deploy.outputs.places import recorded_names
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files, natural_key, walk
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES
from robustsurg_deploy.video.reading.dicom import is_dicom
from robustsurg_deploy.video.reading.file_source import VIDEO_SUFFIXES
from robustsurg_deploy.video.reading.sources import open_file
from robustsurg_deploy.video.span import Span

NEVER_FOOTAGE = frozenset({"thumbs.db", "desktop.ini", "dicomdir"})


@dataclass
class Contents:
    recordings: list[Path] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)  # with the reason
    picture_folders: list[Path] = field(default_factory=list)


def contents_of(folder: Path, outputs: Collection[Path] = ()) -> Contents:
    """At any depth. `outputs` are the folders that this run writes to."""
    found = Contents()
    listings = _list_each_folder_once(folder, found.left_out)
    tags = _known_tags(listings, outputs)
    for parent, names in listings.items():
        of_archives = migration.tagged_names(parent, names, tags)
        ours = recorded_names(parent, names) | of_archives
        is_output = any(parent.resolve().is_relative_to(path.resolve()) for path in outputs)
        pictures = 0
        for name in filter(_may_be_footage, names):
            path = parent / name
            if name in ours:
                is_expected = is_output and name in of_archives
                if _is_named_as_video(name) and not is_expected:
                    found.left_out[path] = "an earlier run's output; name it to segment it"
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                pictures += 1
            elif _is_named_as_video(name) or _is_dicom(path):
                found.recordings.append(path)
            else:
                found.left_out[path] = "not a known kind of video; name it as an input to try it"
        if pictures:
            found.picture_folders.append(parent)
            found.left_out[parent] = f"{pictures} pictures; name the folder to segment them"
    found.recordings.sort(key=natural_key)
    return found


def _list_each_folder_once(root: Path, left_out: dict[Path, str]) -> dict[Path, list[str]]:
    """The names of each folder's files. A folder that cannot be read is added to `left_out`."""

    def leave_out(error: OSError) -> None:
        left_out[Path(error.filename)] = f"cannot be read: {error.strerror}"

    seen = set()
    listings = {}
    for parent, folders, names in walk(root, leave_out):
        if parent.resolve() in seen:
            folders.clear()
        else:
            seen.add(parent.resolve())
            listings[parent] = sorted(names)
    return listings


def _known_tags(listings: dict[Path, list[str]], outputs: Collection[Path]) -> set[str]:
    """Of the recordings whose outputs may be here without a record."""
    tags = migration.noted_tags([*listings, *outputs])
    for parent, names in listings.items():
        files = (parent / name for name in names)
        others = (file for file in files if file.suffix.lower() not in IMAGE_SUFFIXES)
        tags |= {tag_of(_real(path)) for path in [parent, *others]}
    return tags


def _real(path: Path) -> Path:
    """`resolve` would raise for a link to itself."""
    return Path(os.path.realpath(path))


def _may_be_footage(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in NEVER_FOOTAGE


def _is_named_as_video(name: str) -> bool:
    return Path(name).suffix.lower() in VIDEO_SUFFIXES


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
        listed.recordings += (_real(each) for each in found.recordings)
        listed.left_out |= {_real(each): why for each, why in found.left_out.items()}
    listed.recordings = list(dict.fromkeys(listed.recordings))
    return Contents(
        listed.recordings,
        {path: why for path, why in listed.left_out.items() if path not in listed.recordings},
    )
