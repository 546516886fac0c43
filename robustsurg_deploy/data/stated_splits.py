"""The splits that a dataset's own files state: data.yaml, split.json, or lists such as val.txt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from robustsurg_deploy.data.layouts.finding import earlier_names, loosely, stated_path
from robustsurg_deploy.data.layouts.listing import Listing
from robustsurg_deploy.data.origins import SPLITS, split_named_in
from robustsurg_deploy.data.samples import Sample
from robustsurg_deploy.support.documents import read_json, read_lines, read_yaml
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

LIST_NAME = re.compile(r"(?:autosplit_)?(.+?)(?:[_-](?:list|files|ids))?")
Parts = tuple[str, ...]


def with_stated_splits(samples: list[Sample], listing: Listing) -> list[Sample]:
    """A frame that is stated for two splits is held out, and for validation before testing."""
    frames = _Frames(samples, listing)
    members = defaultdict[str, set[Sample]](set)
    for split, source, entry in list(_yaml_entries(listing)) or _lists(samples, listing):
        found = frames.stated_by(entry, source)
        if found is None and split != "train" and not all(s.split for s in samples):
            raise InputError(
                f"{source}: none of the frames is in {entry}, which it gives for '{split}'; "
                "correct that, or remove it"
            )
        members[split] |= found or set()
    for split, name in _names_in_json(listing.root / "split.json"):
        members[split] |= frames.named_by(name)
    splits = dict.fromkeys(members["train"], "train")
    for split in "test", "val":
        if members[split] != members["train"]:  # Ultralytics insists on a `val`, so people repeat
            splits |= dict.fromkeys(members[split], split)
    return [replace(sample, split=splits.get(sample, sample.split)) for sample in samples]


def _yaml_entries(listing: Listing) -> Iterator[tuple[str, Path, Path]]:
    """Each split with the file that states it, and a folder or a list of its frames."""
    for path in listing.ending(".yaml", ".yml"):
        settings = read_yaml(path)
        if "names" not in settings:
            continue
        for key, given in settings.items():
            if split := SPLITS.get(str(key).lower()):
                with reading(path, "folders or lists of frames by split"):
                    for entry in filter(None, given if isinstance(given, list) else [given]):
                        base = stated_path(str(settings.get("path") or "."))
                        yield split, path, base / stated_path(entry)


def _lists(samples: Sequence[Sample], listing: Listing) -> Iterator[tuple[str, Path, Path]]:
    label_files = {sample.mask for sample in samples}
    for path in listing.ending(".txt"):
        name = LIST_NAME.fullmatch(path.stem)
        if name and (split := split_named_in(name[1])) and path not in label_files:
            yield split, path, Path(path.name)


def _names_in_json(path: Path) -> list[tuple[str, str]]:
    """Each split with the name of one of its videos or frames."""
    if not path.is_file():
        return []
    with reading(path, "lists of videos by split"):
        return [
            (split, str(name))
            for key, names in read_json(path).items()
            if (split := split_named_in(key))
            for name in names
        ]


class _Frames:
    """Finds what a path stands for, although it was written where the dataset lay before."""

    def __init__(self, samples: Sequence[Sample], listing: Listing) -> None:
        self._root = listing.root
        self._lists = {self._parts(path): path for path in listing.ending(".txt")}
        self._in_folder = defaultdict[Parts, set[Sample]](set)
        self._by_ending = defaultdict[Parts, set[Sample]](set)
        self._in_video = defaultdict[str, set[Sample]](set)
        for sample in samples:
            *folders, stem = self._parts(sample.image.with_suffix(""))
            self._in_video[sample.video].add(sample)
            for depth in range(len(folders) + 1):
                self._in_folder[*folders[:depth]].add(sample)
                for name in earlier_names(stem):
                    self._by_ending[*folders[depth:], name].add(sample)

    def _parts(self, path: Path) -> Parts:
        return _loose(path.relative_to(self._root))

    def stated_by(self, entry: Path, source: Path) -> set[Sample] | None:
        """None if it names something, and none of that is here."""
        for ending in _endings(_loose(entry)) or [()]:
            for place in (*self._parts(source.parent), *ending), ending:
                if place in self._lists:
                    lines = read_lines(self._lists[place])
                    found = {sample for line in lines for sample in self.named_by(line)}
                    return found if found or not lines else None
                if place in self._in_folder:
                    return self._in_folder[place]
        return None

    def named_by(self, line: str) -> set[Sample]:
        """A frame's path or name, perhaps before its mask's, or else a video."""
        for text in line, *line.split()[:1]:
            path = stated_path(text.strip('"'))
            key = path.with_suffix("") if path.suffix.lower() in IMAGE_SUFFIXES else path
            for ending in _endings(_loose(key)):
                if ending in self._by_ending:
                    return self._by_ending[ending]
        return self._in_video.get(line, set())


def _loose(path: Path) -> Parts:
    return tuple(loosely(part) for part in path.parts if part != "..")


def _endings(parts: Parts) -> list[Parts]:
    """The longest first."""
    return [parts[start:] for start in range(len(parts))]
