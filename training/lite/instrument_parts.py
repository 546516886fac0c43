"""Divide a frame's instrument pixels into numbered instruments, each with a head."""

import cv2
import numpy as np

from robustsurg_deploy.data.parts import MAX_INSTRUMENTS, pack
from robustsurg_deploy.description.vocabulary import KINDS, SPECIMEN_BAG
from robustsurg_deploy.support.arrays import Array, Mask

STEP = np.ones((3, 3), np.uint8)
MIN_AREA_SHARE = 0.003
MIN_ELONGATION, MIN_SOLIDITY = 2.2, 0.75
HEAD_WIDTHS = 2.2  # a head's length, in widths of its shaft


def parts_from_boxes(is_instrument: Mask, boxes: Array, outlines: Array) -> Mask:
    """Heads are the boxes' outlines. Each grows along the instrument pixels to take its shaft.

    `boxes` holds a kind, a centre and a size a row, as shares of the frame.
    """
    height, width = is_instrument.shape
    numbers, is_head = np.zeros((height, width), np.uint8), np.zeros((height, width), bool)
    order = np.argsort(-boxes[:, 3] * boxes[:, 4])[: MAX_INSTRUMENTS - 1]  # small ones on top
    for number, row in enumerate(order, start=1):
        corners = np.array([boxes[row, 1:3] + side * boxes[row, 3:] / 2 for side in (-1, 1)])
        (left, top), (right, bottom) = (corners.clip(0, 1) * (width, height)).round().astype(int)
        in_box = np.zeros_like(is_head)
        in_box[top:bottom, left:right] = True
        head = in_box & (cv2.resize(outlines[row].astype(np.float32), (width, height)) > 0)
        seen = in_box & is_instrument
        # Where the two models disagree, SAM has most often outlined the tissue behind.
        is_bag = KINDS[int(boxes[row, 0])] == SPECIMEN_BAG
        if (
            not is_bag
            and seen.sum() > 0.15 * in_box.sum()
            and (head & seen).sum() < 0.4 * head.sum()
        ):
            head = seen
        numbers[head], is_head[head] = number, True
    kinds = np.array([-1, *boxes[order, 0]], int)
    shafts = np.where(kinds[numbers] == KINDS.index(SPECIMEN_BAG), 0, numbers)
    free = is_instrument & ~is_head
    while (taken := free & ((grown := cv2.dilate(shafts, STEP)) > 0)).any():
        shafts[taken], numbers[taken], free[taken] = grown[taken], grown[taken], False
    return np.where(numbers > 0, pack(numbers, kinds[numbers], is_head), 0).astype(np.uint8)


def parts_from_shape(is_instrument: Mask, is_border: Mask) -> Mask:
    """Only for a plain, long region that enters from one side. Its far end is its head."""
    parts = np.zeros(is_instrument.shape, np.uint8)
    outside = np.pad(is_border, 1, constant_values=True).astype(np.uint8)
    is_rim = cv2.dilate(outside, STEP, iterations=4)[1:-1, 1:-1] > 0
    count, regions = cv2.connectedComponents(is_instrument.astype(np.uint8))
    for number in range(1, min(count, MAX_INSTRUMENTS)):
        rows, columns = np.nonzero(regions == number)
        points, at_rim = np.stack([columns, rows], axis=1), is_rim[rows, columns]
        if len(points) < MIN_AREA_SHARE * parts.size or not at_rim.any():
            continue
        spreads, axes = np.linalg.eigh(np.cov(points.T))
        along = (points - points.mean(axis=0)) @ axes[:, 1]
        along *= -np.sign(along[at_rim].mean())
        length = np.ptp(along)
        solidity = len(points) / max(cv2.contourArea(cv2.convexHull(points)), 1)
        is_plain = spreads[1] > MIN_ELONGATION**2 * spreads[0] and solidity > MIN_SOLIDITY
        if is_plain and along[at_rim].max() < 0:
            head_length = min(HEAD_WIDTHS * len(points) / length, length / 2)
            parts[rows, columns] = pack(number, -1, along > along.max() - head_length)
    return parts
