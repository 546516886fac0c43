"""The files under a dataset's folder, listed once for all layouts."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from robustsurg_deploy.data.labels import LabelSet, built_in_names, load_label_set
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import find_files
from robustsurg_deploy.support.pictures import IMAGE_SUFFIXES

CLASS_FILES = ("classes.yaml", "classes.yml")
LABEL_SET_BY_FOLDER = {
    "endoscapes": "endoscapes",
    "endovis15": "endovis15",
    "robustmis": "robustmis",
    "polyp": "polyp",
    "kvasir": "polyp",
    "clinicdb": "polyp",
}
NO_LABELS = "left out, for having no labels"
NOT_ANNOTATED = "left out, since nobody annotated them in Label Studio"
NO_OUTLINES = "all background, for having no outline (remove any that nobody labelled)"
PASSED_OVER = "left out, since CVAT exports all of a video's frames, and most have no outline"
CVAT_VIDEO_FRAME = re.compile(r"frame_\d{6}(_\d+)?")
LABEL_SUFFIXES = frozenset({".txt", ".json", ".yaml", ".yml", ".names", ".csv", ".xml"})
NOTHING_CONVERTED = (
    "no task has a polygon. Label Studio's COCO or YOLO export drops brush labels and ellipses; "
    "export as JSON instead"
)
MAX_NAMED = 30
OPENING_BYTES = 4096

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    root: Path
    classes: str | Path | None = None  # a class file, or a built-in one's name, that the user gave

    @cached_property
    def files(self) -> list[Path]:
        return find_files(self.root, IMAGE_SUFFIXES | LABEL_SUFFIXES, recursive=True)

    @cached_property
    def pictures(self) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in IMAGE_SUFFIXES]

    def named(self, *names: str) -> list[Path]:
        return [path for path in self.files if path.name.lower() in names]

    def ending(self, *suffixes: str) -> list[Path]:
        return [path for path in self.files if path.suffix.lower() in suffixes]

    def under(self, folder: Path) -> list[tuple[Path, Path]]:
        """Its pictures, each after its key within it."""
        return [(self.key(p, folder), p) for p in self.pictures if p.is_relative_to(folder)]

    def opening_with(self, suffix: str, pattern: bytes) -> list[Path]:
        """By their opening, so that another layout's large files are not read whole."""
        return [path for path in self.ending(suffix) if re.search(pattern, _opening(path))]

    def warn_of(self, pictures: Sequence[Path], fate: str) -> None:
        """Name the pictures that are not used as a person might expect."""
        names = [
            p.relative_to(self.root) if p.is_relative_to(self.root) else p.name for p in pictures
        ]
        if names:
            more = f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)
            listed = ", ".join(map(str, names[:MAX_NAMED]))
            _warn_once(self.root, f"these frames are {fate}: {listed}{more}")

    def passed_over(self, is_outlined: Mapping[Path, bool]) -> set[Path]:
        """The frames without outlines that nobody looked at. Others show no class, and count."""
        if is_outlined and not any(is_outlined.values()):
            raise InputError(f"{self.root}: none of its {len(is_outlined)} frames has an outline")
        of_videos = [path for path in is_outlined if CVAT_VIDEO_FRAME.fullmatch(path.stem)]
        empty = [path for path in of_videos if not is_outlined[path]]
        passed = set(empty) if 2 * len(empty) > len(of_videos) else set()
        self.warn_of([path for path in empty if path in passed], PASSED_OVER)
        self.warn_of([p for p in is_outlined if not (is_outlined[p] or p in passed)], NO_OUTLINES)
        return passed

    def key(self, path: Path, under: Path | None = None) -> Path:
        return path.relative_to(under or self.root).with_suffix("")

    def label_set(self, default: str | None = None) -> LabelSet:
        return load_label_set(self.classes or default or _class_file(self.root))


def _opening(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(OPENING_BYTES)


@cache
def _warn_once(root: Path, line: str) -> None:
    """A command may open its dataset several times."""
    log.warning("%s", line)


def by_key(keyed: Iterable[tuple[Path, Path]]) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for key, path in keyed:
        if found.setdefault(key, path) != path:
            raise InputError(f"{path} and {found[key].name} are the same frame; remove one")
    return found


def pair_up(
    images: Iterable[tuple[Path, Path]], masks: Iterable[tuple[Path, Path]]
) -> tuple[list[tuple[Path, Path, Path]], list[str]]:
    """Each key with its image and its mask, and a line for each file without a partner."""
    image_of, mask_of = by_key(images), by_key(masks)
    unpaired = [f"{path}: has no mask" for key, path in image_of.items() if key not in mask_of]
    unpaired += [f"{path}: has no image" for key, path in mask_of.items() if key not in image_of]
    return [(key, path, mask_of[key]) for key, path in image_of.items() if key in mask_of], unpaired


def _class_file(root: Path) -> str | Path:
    nearby = [root.resolve(), *root.resolve().parents][:3]
    for folder in nearby:
        for name in CLASS_FILES:
            if (folder / name).is_file():
                return folder / name
    for folder in nearby:
        for word, label_set in LABEL_SET_BY_FOLDER.items():
            if word in folder.name.lower():
                return label_set
    raise InputError(
        f"{root}: no classes.yaml says what the masks mean; add one, "
        f"or name a built-in set of classes: {', '.join(built_in_names())}"
    )
