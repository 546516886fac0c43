"""Find a segmentation dataset's frames, masks, videos and splits on disk."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from robustsurg_deploy.arrays import Image, Mask
from robustsurg_deploy.data.labels import LabelSet, built_in_names, load_label_set
from robustsurg_deploy.errors import InputError
from robustsurg_deploy.files import find_files
from robustsurg_deploy.pictures import IMAGE_SUFFIXES, read_image

SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val"}
SPLITS |= {"validation": "val", "test": "test", "testing": "test"}
# EndoViT's split; every other video is for training.
CHOLECSEG8K_SPLITS = {"video17": "val", "video52": "val", "video12": "test", "video27": "test"}
CHOLECSEG8K_MASK = "_watershed_mask"
FOLDER_KINDS = {"images": "images", "img": "images", "masks": "masks", "labels": "masks"}
CLASS_FILES = ("classes.yaml", "classes.yml")
LABEL_SET_BY_FOLDER = {
    "endoscapes": "endoscapes",
    "endovis15": "endovis15",
    "robustmis": "robustmis",
    "polyp": "polyp",
    "kvasir": "polyp",
    "clinicdb": "polyp",
}


@dataclass(frozen=True)
class Sample:
    image: Path
    mask: Path | None
    video: str
    split: str | None


@dataclass(frozen=True)
class Dataset:
    root: Path
    labels: LabelSet
    samples: list[Sample]
    unpaired: list[str] = field(default_factory=list)  # one line for each file without a partner

    @property
    def videos(self) -> list[str]:
        return list(dict.fromkeys(sample.video for sample in self.samples))

    def read(self, sample: Sample) -> tuple[Image, Mask]:
        assert sample.mask is not None
        image, mask = read_image(sample.image), self.labels.read_mask(sample.mask)
        if image.shape[:2] != mask.shape:
            raise InputError(
                f"{sample.mask}: is {mask.shape[1]}x{mask.shape[0]}, "
                f"but its image is {image.shape[1]}x{image.shape[0]}"
            )
        return image, mask

    def resolve_videos(self, wanted: Collection[str]) -> set[str]:
        """Full names for the videos; "17" finds "video17"."""
        found = set()
        for name in wanted:
            full = name if name in self.videos else f"video{name.zfill(2)}"
            if full not in self.videos:
                raise InputError(f"{self.root}: no video '{name}': {', '.join(self.videos[:30])}")
            found.add(full)
        return found

    def subset(self, split: str | None = None, videos: Collection[str] = ()) -> "Dataset":
        wanted = self.resolve_videos(videos) or set(self.videos)
        kept = [s for s in self.samples if split in (None, s.split) and s.video in wanted]
        if not kept:
            present = sorted({s.split for s in self.samples if s.split and s.video in wanted})
            raise InputError(
                f"{self.root}: no frames in split '{split}'; it has {', '.join(present) or 'none'}"
            )
        return replace(self, samples=kept)


def open_dataset(root: Path, classes: str | Path | None = None, strict: bool = True) -> Dataset:
    """CholecSeg8k's layout, or `images` and `masks` folders side by side at any depth.

    Unless `strict` is off, a file without its partner is an error.
    """
    if not root.is_dir():
        raise InputError(f"{root}: no such folder")
    files = find_files(root, IMAGE_SUFFIXES, recursive=True)
    images, masks = _paired_folders(files, root)
    is_cholecseg8k = any(path.stem.endswith(CHOLECSEG8K_MASK) for path in files)
    if is_cholecseg8k and images:
        raise InputError(f"{root}: holds several datasets; name the folder of one")
    if is_cholecseg8k:
        images = [(p.with_suffix(""), p) for p in files if p.stem.endswith("_endo")]
        masks = [
            (p.with_name(p.stem.removesuffix(CHOLECSEG8K_MASK)), p)
            for p in files
            if p.stem.endswith(CHOLECSEG8K_MASK)
        ]
    image_of, mask_of = _by_key(images), _by_key(masks)
    unpaired = [f"{path}: has no mask" for key, path in image_of.items() if key not in mask_of]
    unpaired += [f"{path}: has no image" for key, path in mask_of.items() if key not in image_of]
    if not image_of.keys() & mask_of.keys():
        raise InputError(
            f"{root}: no labelled frames; expected CholecSeg8k's layout, "
            "or images/ and masks/ with files of the same names"
        )
    if strict and unpaired:
        raise InputError(f"{unpaired[0]} ({len(unpaired)} unpaired in all)")
    labels = load_label_set(classes or ("cholecseg8k" if is_cholecseg8k else _class_file(root)))
    samples = []
    for key, image in image_of.items():
        if key in mask_of:
            video, split = (
                _cholecseg8k_origin(image) if is_cholecseg8k else _origin(key, labels.video_pattern)
            )
            samples.append(Sample(image, mask_of[key], video, split))
    return Dataset(root, labels, samples, unpaired)


def training_images(root: Path) -> list[Path]:
    """A folder's pictures, less masks and anything in a validation or test split."""
    kept = []
    for path in find_files(root, IMAGE_SUFFIXES, recursive=True):
        folders = [name.lower() for name in path.relative_to(root).parent.parts]
        splits = {SPLITS.get(name) for name in folders}
        if path.stem.endswith("_endo"):
            splits.add(_cholecseg8k_origin(path)[1])
        is_mask = "masks" in map(FOLDER_KINDS.get, folders) or path.stem.endswith("_mask")
        if not (is_mask or splits & {"val", "test"}):
            kept.append(path)
    if not kept:
        raise InputError(f"{root}: no images outside a validation or test split")
    return kept


def unlabelled_samples(root: Path) -> list[Sample]:
    """`training_images`, each with its video."""
    keys = {path: path.relative_to(root).with_suffix("") for path in training_images(root)}
    return [Sample(path, None, *_origin(key, None)) for path, key in keys.items()]


Keyed = list[tuple[Path, Path]]


def _paired_folders(files: list[Path], root: Path) -> tuple[Keyed, Keyed]:
    """Images and masks, each keyed by the image's path from the root, less its suffix."""
    found: dict[str, Keyed] = {"images": [], "masks": []}
    for path in files:
        *folders, _ = path.relative_to(root).parts
        if kind := next((name for name in folders if name.lower() in FOLDER_KINDS), None):
            folders[folders.index(kind)] = "images"
            stem = re.sub(r"[_-](mask|label|gt)$", "", path.stem, flags=re.IGNORECASE)
            found[FOLDER_KINDS[kind.lower()]].append((Path(*folders, stem), path))
    return found["images"], found["masks"]


def _by_key(keyed: Keyed) -> dict[Path, Path]:
    found: dict[Path, Path] = {}
    for key, path in keyed:
        if found.setdefault(key, path) != path:
            raise InputError(f"{path} and {found[key].name} are the same frame; remove one")
    return found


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


def _cholecseg8k_origin(image: Path) -> tuple[str, str]:
    names = re.findall(r"video\d+", str(image.resolve().parent))
    video = names[-1] if names else image.parent.name
    return video, CHOLECSEG8K_SPLITS.get(video, "train")


def _origin(key: Path, video_pattern: re.Pattern[str] | None) -> tuple[str, str | None]:
    """The video is the pattern's group, else the folder, else the name before a frame number."""
    split = next((SPLITS[p.lower()] for p in key.parent.parts if p.lower() in SPLITS), None)
    if video_pattern:
        if not (match := video_pattern.search(key.as_posix())):
            raise InputError(f"{key}: does not match the class file's video_pattern")
        return match[1], split
    folders = [p for p in key.parent.parts if p != "images" and p.lower() not in SPLITS]
    if folders:
        return "/".join(folders), split
    numbered = re.fullmatch(r"(.+)[_-](?:frame)?\d+", key.name)
    return numbered[1] if numbered else f"{split or 'images'}/{key.name}", split
