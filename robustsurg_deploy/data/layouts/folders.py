"""`images` and `masks` folders side by side, at any depth."""

import re
from pathlib import Path

from robustsurg_deploy.data.layouts.listing import Listing, pair_up
from robustsurg_deploy.data.origins import origin_of
from robustsurg_deploy.data.samples import Dataset, Sample

FOLDER_KINDS = {"images": "images", "img": "images", "masks": "masks", "labels": "masks"}
Keyed = list[tuple[Path, Path]]


def find(listing: Listing) -> Dataset | None:
    pairs, unpaired = pair_up(*paired_folders(listing.pictures, listing.root))
    if not pairs:
        return None
    labels = listing.label_set()
    samples = [
        Sample(image, mask, *origin_of(key, labels.video_pattern)) for key, image, mask in pairs
    ]
    return Dataset(listing.root, labels, samples, unpaired)


def paired_folders(files: list[Path], root: Path) -> tuple[Keyed, Keyed]:
    """Images and masks, each keyed by the image's path from the root, less its suffix."""
    found: dict[str, Keyed] = {"images": [], "masks": []}
    for path in files:
        *folders, _ = path.relative_to(root).parts
        if kind := next((name for name in folders if name.lower() in FOLDER_KINDS), None):
            folders[folders.index(kind)] = "images"
            stem = re.sub(r"[_-](mask|label|gt)$", "", path.stem, flags=re.IGNORECASE)
            found[FOLDER_KINDS[kind.lower()]].append((Path(*folders, stem), path))
    return found["images"], found["masks"]
