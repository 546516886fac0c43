"""CVAT's "Segmentation mask 1.1": labelmap.txt, SegmentationClass/ and JPEGImages/."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from robustsurg_deploy.data.labels import label_set_of
from robustsurg_deploy.data.layouts.listing import NO_LABELS, Listing, pair_up
from robustsurg_deploy.data.origins import origin_of, split_named_in
from robustsurg_deploy.data.samples import Dataset, Sample
from robustsurg_deploy.support.arrays import Mask, Size
from robustsurg_deploy.support.documents import read_lines
from robustsurg_deploy.support.errors import InputError, reading
from robustsurg_deploy.support.pictures import open_picture

# NAME:RED,GREEN,BLUE:PARTS:ACTIONS
LABEL_LINE = re.compile(r"(.*?)\s*:\s*(\d+\s*,\s*\d+\s*,\s*\d+)\s*(:[^:]*){0,2}")
COLOURLESS_LINE = re.compile(r"(?!# )(.*?)\s*:\s*(:[^:]*){2}")


def find(listing: Listing) -> Dataset | None:
    if not (found := listing.named("labelmap.txt")):
        return None
    if len(found) > 1:
        raise InputError(f"{listing.root}: holds several exports; name the folder of one")
    base, colours = found[0].parent, _read_label_map(found[0])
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
    masked = {key for key, _ in masks}
    unlabelled = {key: path for key, path in images if splits and key not in masked}
    listing.warn_of(list(unlabelled.values()), NO_LABELS)
    pairs, unpaired = pair_up([each for each in images if each[0] not in unlabelled], masks)
    samples = []
    for key, image, mask in pairs:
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
            raise InputError(f"{sample.mask}: its {shown} is not in labelmap.txt")
        mask = np.zeros(codes.shape, np.uint8)
        for code, class_id in known.items():
            mask[codes == code] = class_id
        return mask

    return Dataset(listing.root, labels, samples, unpaired, draw)


def voc_colour(number: int) -> list[int]:
    """Pascal VOC's palette: the number's bits are dealt to the channels."""
    return [
        sum((number >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
        for channel in range(3)
    ]


def _read_label_map(path: Path) -> list[tuple[str, int]]:
    """Names and colours. A line with a colour is a class even if it starts as a comment does."""
    colours = dict[int, str]()
    with reading(path, "a label map"):
        for line in read_lines(path):
            if match := LABEL_LINE.fullmatch(line):
                colour = [int(each) for each in match[2].split(",")]
            elif match := COLOURLESS_LINE.fullmatch(line):
                colour = voc_colour(len(colours))
            elif line.startswith("#"):
                continue
            else:
                raise ValueError(f"expected NAME:RED,GREEN,BLUE::, not {line}")
            name, code = match[1], int.from_bytes(bytes(colour))
            if colours.setdefault(code, name) != name:
                raise InputError(f"{path}: {colours[code]} and {name} have the same colour")
    return [(name, code) for code, name in colours.items()]
