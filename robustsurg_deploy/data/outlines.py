"""Between masks, polygons and COCO's run lengths. A pixel's corners have whole coordinates."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
import PIL.Image
from pycocotools import mask as coco

from robustsurg_deploy.support.arrays import Array, Mask, Size
from robustsurg_deploy.support.frame_limits import check_frame_size

MIN_AREA_SHARE = 0.0005  # of the frame; smaller islands and holes are not worth a polygon
TOLERANCE_SHARE = 0.0015  # of the frame's longer side


def to_run_lengths(mask: Mask) -> dict[int, dict[str, Any]]:
    """For each value in the mask, where it is. One pass over the pixels serves them all."""
    flat, size = cv2.transpose(mask).ravel(), list(mask.shape)
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    order = np.argsort(flat[edges[:-1]], kind="stable")  # each value's runs, together and in turn
    values, firsts = np.unique(flat[edges[order]], return_index=True)
    bounds = np.stack([edges[order], edges[order + 1]], axis=1).ravel()
    lengths, encoded = np.diff(bounds).tolist(), {}
    for value, (first, last) in zip(
        values.tolist(), pairwise([*2 * firsts, len(bounds)]), strict=True
    ):
        counts = [int(bounds[first]), *lengths[first : last - 1]]
        if rest := flat.size - int(bounds[last - 1]):
            counts.append(rest)
        packed = coco.frPyObjects({"size": size, "counts": counts}, *size)
        encoded[value] = {"size": size, "counts": packed["counts"].decode()}
    return encoded


def from_run_lengths(encoded: dict[str, Any], size: Size) -> Array:
    """HxW booleans. The counts are a list, or packed in a string."""
    if tuple(encoded["size"]) != size:
        raise ValueError(f"run lengths of the size {encoded['size']} for an image of {list(size)}")
    check_frame_size(*size, "a mask of run lengths")
    counts = encoded["counts"]
    lengths = np.array(_unpacked(counts) if isinstance(counts, str) else counts, np.int64)
    # pycocotools does not check this, and leaves the rest of the mask as it found the memory.
    pixels = size[0] * size[1]
    if lengths.sum() != pixels or not 0 <= lengths.min() <= lengths.max() <= pixels:
        raise ValueError(f"run lengths do not add up to the image's {pixels} pixels")
    return (np.arange(len(lengths)) % 2 > 0).repeat(lengths).reshape(size, order="F").copy()


def _unpacked(text: str) -> list[int]:
    """A letter has five bits of a signed number, and a sixth that says whether more follow.

    From the fourth on, a number is the change from the length before the last.
    """
    number, shift, lengths = 0, 0, list[int]()
    for letter in text:
        bits = ord(letter) - ord("0")
        if not 0 <= bits < 64 or shift > 30:
            raise ValueError("packed run lengths are damaged")
        number, shift = number | (bits & 31) << shift, shift + 5
        if not bits & 32:
            number -= (1 << shift) if bits & 16 else 0
            lengths.append(number + (lengths[-2] if len(lengths) > 2 else 0))
            number, shift = 0, 0
    return lengths


def placed(patch: Array, corner: Any, size: Size) -> Array:
    """HxW booleans, from those of a box with this upper left corner."""
    left, top = map(int, corner)
    window = (-left, -top, size[1] - left, size[0] - top)
    return np.asarray(PIL.Image.fromarray(patch).crop(window))


def fill_polygons(polygons: Iterable[Any], size: Size) -> Array:
    """HxW booleans. Each polygon is its x and y in turn, or Nx2."""
    corners = (np.array(each, float).reshape(-1, 2) for each in polygons)
    reach = 2 * max(size)
    flat = [
        np.nan_to_num(each).clip(-reach, reach).ravel().tolist()
        for each in corners
        if len(each) > 2
    ]
    if not flat:
        return np.zeros(size, bool)
    packed = coco.merge(coco.frPyObjects(flat, *size))
    return from_run_lengths(packed | {"counts": packed["counts"].decode()}, size)


def trace_polygons(inside: Array) -> list[Array]:
    """An Nx2 polygon for each island. Neither format has holes, so a seam leads to each."""
    doubled = inside.astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = {
        index: (cv2.approxPolyDP(contour, TOLERANCE_SHARE * max(doubled.shape), True)[:, 0] + 0.5)
        / 2
        for index, contour in enumerate(contours)
        if cv2.contourArea(contour) > MIN_AREA_SHARE * doubled.size
    }
    rings = {index: ring for index, ring in rings.items() if len(ring) > 2}
    return [
        sewn([ring, *(rings[hole] for hole in rings if tree[0, hole, 3] == index)])
        for index, ring in rings.items()
        if tree[0, index, 3] < 0
    ]


def is_traced(corners: Array) -> bool:
    """Whether they lie where `trace_polygons` puts its own: at the odd quarters of pixels."""
    return bool(np.allclose(corners % 0.5, 0.25, rtol=0, atol=1e-3))


def sewn(rings: Sequence[Array]) -> Array:
    """Several rings as one, joined at their nearest corners by seams of no width."""
    whole = rings[0]
    for ring in rings[1:]:
        gaps = np.square(whole[:, None] - ring).sum(axis=2)
        here, there = np.unravel_index(gaps.argmin(), gaps.shape)
        whole = np.vstack([whole[: here + 1], ring[there:], ring[: there + 1], whole[here:]])
    return whole
