"""Normalised surface Dice (NSD): the share of both outlines that lies near the other."""

import cv2
import numpy as np

from robustsurg_deploy.support.arrays import IGNORE, Array, Mask

TOLERANCE = 0.01  # of the frame's height: 5 pixels at 480p


def surface_dice(truth: Mask, predicted: Mask, classes: int) -> Array:
    """In percent, by class; NaN for a class with no outline in either mask."""
    radius = max(1, round(TOLERANCE * len(truth)))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
    masks = truth, np.where(truth == IGNORE, truth, predicted)
    outlines = [_outline(mask) for mask in masks]
    scores = np.full(classes, np.nan)
    for label in set(np.unique(outlines[0])) | set(np.unique(outlines[1])):
        if label < classes:
            ours, theirs = ((outline == label).view(np.uint8) for outline in outlines)
            near = (ours & cv2.dilate(theirs, disc)).sum() + (theirs & cv2.dilate(ours, disc)).sum()
            scores[label] = 100 * near / (ours.sum() + theirs.sum())
    return scores


def _outline(mask: Mask) -> Mask:
    """Each region's edge pixels keep their class; all others become IGNORE.

    An edge counts where another class is within two pixels, so a thin unlabelled seam between
    two organs is a boundary and the rim of an unlabelled area is not.
    """
    is_edge = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    near = np.ones((5, 5), np.uint8)
    shifted = mask + np.uint8(1)  # IGNORE wraps around to 0
    meets_another = (cv2.erode(mask, near) != mask) | (cv2.dilate(shifted, near) != shifted)
    return np.where(is_edge & meets_another, mask, np.uint8(IGNORE))
