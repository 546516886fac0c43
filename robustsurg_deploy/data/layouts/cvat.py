"""CVAT's "Segmentation mask 1.1": labelmap.txt, SegmentationClass/ and JPEGImages/."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.labels import UNLABELLED, label_set_of
from robustsurg_deploy.data.layouts.listing import NO_LABELS, Listing, pair_up
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Mask, Size
from robustsurg_deploy.support.documents import read_json, read_lines
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.pictures import open_picture

# NAME:RED,GREEN,BLUE:PARTS:ACTIONS
LABEL_LINE = re.compile(r"(.*?)\s*:\s*(\d+\s*,\s*\d+\s*,\s*\d+)\s*(:[^:]*){0,2}")
COLOURLESS_LINE = re.compile(r"(?!# )(.*?)\s*:\s*(:[^:]*){2}")
META = "dataset_meta.json"  # Datumaro may write it in place of labelmap.txt
VOC_IGNORED = ("ignored", 0xE0E0C0)


def find(listing: Listing) -> Dataset | None:
    metas = [p for p in listing.named(META) if p.with_name("SegmentationClass").is_dir()]
    if not (found := listing.named("labelmap.txt") or metas):
        return None
    if len(found) > 1:
        raise InputError(f"{listing.root}: holds several exports; name the folder of one")
    base, colours = found[0].parent, _read_colours(found[0])
    labels, ids = label_set_of([name for name, _ in colours], found[0], listing.classes)
    images, masks = (listing.under(base / name) for name in ("JPEGImages", "SegmentationClass"))
    if not images:
        raise InputError(f'{listing.root}: has no JPEGImages folder; export with "Save images"')
    splits = {
        line.strip('"'): split_named_in(path.stem)
        for path in base.glob("ImageSets/Segmentation/*.txt")
        for line in read_lines(path)
    }
    # Datumaro, which writes those lists, writes no mask for a frame with no shape.
    if not masks:
        raise InputError(f'{listing.root}: has no masks; export as "Segmentation mask 1.1"')
    masked = {key for key, _ in masks}
    unlabelled = {key: path for key, path in images if splits and key not in masked}
    listing.warn_of(list(unlabelled.values()), NO_LABELS)
    pairs, unpaired = pair_up([each for each in images if each[0] not in unlabelled], masks)
    blank = {0} | {code for (_, code), index in zip(colours, ids, strict=True) if not index}
    left_out = listing.passed_over({image: not _is_blank(mask, blank) for _, image, mask in pairs})
    samples = []
    for key, image, mask in (each for each in pairs if each[1] not in left_out):
        sample = Sample(image, mask, *origin_of(key, labels.video_pattern))
        samples.append(replace(sample, split=splits.get(key.as_posix()) or sample.split))

    def draw(sample: Sample, size: Size) -> Mask:
        assert sample.mask is not None
        picture = open_picture(sample.mask)
        if picture.mode == "L":  # its values are lines of the label map
            codes, known = np.asarray(picture), dict(enumerate(ids))
        else:
            codes = np.asarray(picture.convert("RGB")) @ np.array([65536, 256, 1])
            known = {0: 0} | {code: index for (_, code), index in zip(colours, ids, strict=True)}
        if (strays := codes[~np.isin(codes, list(known))]).size:
            shown = f"value {strays[0]}" if picture.mode == "L" else f"colour #{strays[0]:06x}"
            raise InputError(f"{sample.mask}: its {shown} is not in {found[0].name}")
        mask = np.zeros(codes.shape, np.uint8)
        for code, class_id in known.items():
            mask[codes == code] = class_id
        return mask

    return Dataset(listing.root, labels, samples, unpaired, draw)


def _is_blank(mask: Path, background_codes: set[int]) -> bool:
    picture = open_picture(mask).convert("RGB")
    if picture.getcolors(maxcolors=1) is None:
        return False
    return int.from_bytes(picture.tobytes()[:3]) in background_codes


def voc_colour(number: int) -> list[int]:
    """Pascal VOC's palette: the number's bits are dealt to the channels."""
    return [
        sum((number >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
        for channel in range(3)
    ]


def _read_colours(path: Path) -> list[tuple[str, int]]:
    """Each name with its colour as one number."""
    colours = dict[int, str]()
    with reading(path, "a label map"):
        for name, colour in _from_meta(path) if path.suffix == ".json" else _from_lines(path):
            code = int.from_bytes(bytes(colour or voc_colour(len(colours))))
            if colours.setdefault(code, name) != name:
                raise InputError(f"{path}: {colours[code]} and {name} have the same colour")
    return [(UNLABELLED if (n, code) == VOC_IGNORED else n, code) for code, n in colours.items()]


def _from_lines(path: Path) -> Iterator[tuple[str, list[int]]]:
    """A line with a colour is a class even if it starts as a comment does."""
    for line in read_lines(path):
        if match := LABEL_LINE.fullmatch(line):
            yield match[1], [int(each) for each in match[2].split(",")]
        elif match := COLOURLESS_LINE.fullmatch(line):
            yield match[1], []
        elif not line.startswith("#"):
            raise ValueError(f"expected NAME:RED,GREEN,BLUE::, not {line}")


def _from_meta(path: Path) -> Iterator[tuple[str, list[int]]]:
    meta = read_json(path)
    names = list(meta["label_map"].values()) if meta.get("label_map") else meta["labels"]
    return zip(names, meta.get("segmentation_colors") or [[]] * len(names), strict=True)
