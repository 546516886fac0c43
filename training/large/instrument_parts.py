"""Divide a frame's instrument pixels into numbered instruments, each with a head."""

import cv2
import numpy as np

from robustsurg_deploy.data.parts import MAX_INSTRUMENTS, kind_of, number_of, pack
from robustsurg_deploy.description.vocabulary import KINDS, SPECIMEN_BAG
from robustsurg_deploy.support.arrays import Array, Mask

STEP = np.ones((3, 3), np.uint8)
PEAK_WINDOW = np.ones((41, 41), np.uint8)
MIN_PEAK = 0.3
HEAD_LEVEL = 0.45  # of its peak's heat
MAX_MISS = 0.35  # of the frame's height: how far from its head a pixel's vote may land
SURE_OF_KIND = 0.85


def grown(seeds: Mask, is_instrument: Array, votes: Array) -> Mask:
    """Each numbered seed takes the connected instrument pixels that vote for it most nearly."""
    numbers = [number for number in np.unique(seeds) if number]
    owners = seeds.copy()
    if not numbers:
        return owners
    centres = np.array([np.argwhere(seeds == number).mean(axis=0)[::-1] for number in numbers])
    misses = np.linalg.norm(votes[..., None, :] - centres, axis=3)
    regions = cv2.connectedComponents(cv2.dilate(is_instrument.astype(np.uint8), STEP))[1]
    for index, number in enumerate(numbers):
        is_connected = np.isin(regions, regions[seeds == number])
        misses[..., index] += np.where(is_connected, 0, np.inf)
    is_taken = is_instrument & (seeds == 0) & (misses.min(axis=2) < MAX_MISS * len(seeds))
    owners[is_taken] = np.array(numbers)[misses.argmin(axis=2)][is_taken]
    return owners


def parts_from_heads(is_instrument: Array, heads: Mask, votes: Array) -> Mask:
    """`heads` are parts that outline each head, with its kind. A bag has no shaft."""
    is_bag = kind_of(heads) == KINDS.index(SPECIMEN_BAG) + 1
    owners = grown(number_of(heads) * ~is_bag, is_instrument & ~is_bag, votes)
    kinds = np.zeros(MAX_INSTRUMENTS + 1, int)
    kinds[number_of(heads)] = kind_of(heads)
    shafts = np.where(owners > 0, pack(owners, kinds[owners] - 1, False), 0)
    return np.where(heads > 0, heads, shafts).astype(np.uint8)


def parts_from_votes(is_instrument: Array, heat: Array, votes: Array, kinds: Array | None) -> Mask:
    """Heads are the teacher's peaks. `kinds` are its logits, if it may name them."""
    heat = heat * is_instrument
    is_peak = (heat == cv2.dilate(heat, PEAK_WINDOW)) & (heat > MIN_PEAK)
    seeds = np.zeros(heat.shape, np.uint8)
    for number, (row, column) in enumerate(np.argwhere(is_peak)[: MAX_INSTRUMENTS - 1], start=1):
        seeds[row, column] = number
    owners = grown(seeds, is_instrument, votes)
    parts = np.zeros_like(seeds)
    for number in range(1, seeds.max() + 1):
        pixels = owners == number
        on_head = heat[pixels] > HEAD_LEVEL * heat[seeds == number][0]
        kind = -1 if kinds is None else _sure_kind(kinds[pixels][on_head].mean(axis=0))
        parts[pixels] = pack(number, kind, on_head)
    return parts


def _sure_kind(logits: Array) -> int:
    odds = np.exp(logits - logits.max())
    return int(odds.argmax()) if odds.max() > SURE_OF_KIND * odds.sum() else -1
