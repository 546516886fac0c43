"""Public sets as their authors publish them."""

import re
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.layouts.folders import paired_folders
from robustsurg_deploy.data.layouts.listing import Listing, pair_up
from robustsurg_deploy.data.origins import split_named_in
from robustsurg_deploy.data.outlines import fill_polygons
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Mask, Size
from robustsurg_deploy.support.documents import read_json
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.pictures import open_picture

# EndoViT's split; every other video is for training.
CHOLECSEG8K_SPLITS = {"video17": "val", "video52": "val", "video12": "test", "video27": "test"}
CHOLECSEG8K_MASK = "_watershed_mask"
# By an outline's title. All others are instruments.
CATARACT1K_TITLES = {"cornea": "cornea", "cornea1": "cornea", "pupil": "pupil", "pupil1": "pupil"}
CATARACT1K_TITLES |= {"lens": "pupil"}


def cholecseg8k(listing: Listing) -> Dataset | None:
    masks = [
        (path.with_name(path.stem.removesuffix(CHOLECSEG8K_MASK)), path)
        for path in listing.pictures
        if path.stem.endswith(CHOLECSEG8K_MASK)
    ]
    if masks and paired_folders(listing.pictures, listing.root)[0]:
        raise InputError(f"{listing.root}: holds several datasets; name the folder of one")
    images = [
        (p.with_suffix(""), p) for p in listing.pictures if masks and p.stem.endswith("_endo")
    ]
    pairs, unpaired = pair_up(images, masks)
    samples = [Sample(image, mask, *cholecseg8k_origin(image)) for _, image, mask in pairs]
    return (
        Dataset(listing.root, listing.label_set("cholecseg8k"), samples, unpaired)
        if pairs
        else None
    )


def cholecseg8k_origin(image: Path) -> tuple[str, str]:
    names = re.findall(r"video\d+", str(image.resolve().parent))
    video = names[-1] if names else image.parent.name
    return video, CHOLECSEG8K_SPLITS.get(video, "train")


def endoscapes(listing: Listing) -> Dataset | None:
    """Frames in train_seg/, val_seg/ and test_seg/, named VIDEO_FRAME, and masks in semseg/."""
    images = [p for p in listing.pictures if re.fullmatch("(train|val|test)_seg", p.parent.name)]
    masks = [p for p in listing.pictures if p.parent.name == "semseg"]
    pairs, _ = pair_up(*([(Path(p.stem), p) for p in paths] for paths in (images, masks)))
    samples = [
        Sample(image, mask, key.name.partition("_")[0], image.parent.name.removesuffix("_seg"))
        for key, image, mask in pairs
    ]
    return Dataset(listing.root, listing.label_set("endoscapes"), samples) if pairs else None


def robust_mis(listing: Listing) -> Dataset | None:
    """OPERATION/PATIENT/FRAME/raw.png. A frame with no instrument may have no mask."""
    if not listing.named("instrument_instances.png"):
        return None

    def draw(sample: Sample, size: Size) -> Mask:
        if sample.mask is None:
            return np.zeros(size, np.uint8)
        return (np.asarray(open_picture(sample.mask).convert("I")) > 0).astype(np.uint8)

    samples = []
    for image in listing.named("raw.png"):
        mask, folders = image.with_name("instrument_instances.png"), image.resolve().parts
        split = split_named_in(*listing.key(image).parts)
        samples.append(
            Sample(image, mask if mask.exists() else None, "/".join(folders[-4:-2]), split)
        )
    return Dataset(listing.root, listing.label_set("robustmis"), samples, draw=draw)


def cataract1k(listing: Listing) -> Dataset | None:
    """case_N/img/NAME.png, with outlines in case_N/ann/NAME.png.json."""
    outlines = {
        p: p.parents[1] / "ann" / f"{p.name}.json"
        for p in listing.pictures
        if p.parent.name == "img"
    }
    samples = [
        Sample(image, path, path.parents[1].name, None)
        for image, path in outlines.items()
        if path.parents[1].name.startswith("case_") and path.exists()
    ]
    if not samples:
        return None
    labels = Listing(listing.root).label_set("cataract1k")

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        mask = np.zeros(size, np.uint8)
        with reading(sample.mask, "Cataract-1K's outlines"):
            for each in read_json(sample.mask)["objects"]:
                name = CATARACT1K_TITLES.get(each["classTitle"].lower(), "instrument")
                inside = fill_polygons([each["points"]["exterior"]], size)
                mask = np.maximum(mask, inside * np.uint8(labels.names.index(name)))  # later on top
        return mask

    return Dataset(listing.root, labels, samples, draw=draw)
