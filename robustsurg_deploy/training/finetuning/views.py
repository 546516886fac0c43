"""Carry a probe for views over to weights that fine-tuning has moved.

The user has no labelled rooms, so the start's probe is the teacher. Ridge regression corrects the
first layer until it answers the new statistics as it answered the old, on the user's frames and on
drawn rooms and trocars.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from robustsurg_deploy.backends.trial_frames import as_input, drawn_frames
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.views import PROBED_VIEWS, ViewProbe
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.runtime.views import ViewFinder, decoded_layer
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.console import progress_bar
from robustsurg_deploy.training.scope_views.examples import Material, examples
from robustsurg_deploy.training.scope_views.probe import encoded_layer

EXAMPLES = 600
RIDGE = 30
CHECKED_EVERY = 3  # these examples judge a fit to the others
MAX_CHANGED = 0.08  # the share of them whose view may change
MAX_MISSED = 0.05  # of those outside the body, the share that may come to count as inside
INSIDE, OUTSIDE = PROBED_VIEWS.index("inside"), PROBED_VIEWS.index("outside")


def carried_probe(
    start: SegmentationNetwork,
    tuned: SegmentationNetwork,
    description: ModelDescription,
    frames: Sequence[Path],
) -> ViewProbe | None:
    """`description` is the start's. None if no probe answers for `tuned` as its own does."""
    probe = description.views
    if probe is None:
        return None
    (drawn,) = drawn_frames(description, 1)
    old, new = _statistics(start, drawn), _statistics(tuned, drawn)
    if old.shape == new.shape and np.allclose(old, new, atol=1e-4):
        return probe
    if old.shape != new.shape or description.has_frozen_backbone:  # which is too slow to ask
        return None
    pairs = []
    with progress_bar("Refitting the views", "pictures", EXAMPLES) as advance:
        for _, frame in examples(Material([frames], frames, frames, frames), EXAMPLES):
            picture = as_input(frame, description)
            pairs.append([_statistics(network, picture) for network in (start, tuned)])
            advance(1)
    old, new = np.array(pairs, float).swapaxes(0, 1)
    return refitted(probe, old, new)


def refitted(probe: ViewProbe, old: Array, new: Array) -> ViewProbe | None:
    """`old` and `new` are the two networks' statistics, with a row for each picture."""
    is_checked = np.arange(len(old)) % CHECKED_EVERY == 0
    trial = _corrected(probe, old[~is_checked], new[~is_checked])
    wanted = ViewFinder(probe).scores(old[is_checked]).argmax(axis=1)
    given = ViewFinder(trial).scores(new[is_checked]).argmax(axis=1)
    missed = given[wanted == OUTSIDE] == INSIDE
    if (given != wanted).mean() > MAX_CHANGED or missed.sum() > MAX_MISSED * len(missed):
        return None
    return _corrected(probe, old, new)


def _corrected(probe: ViewProbe, old: Array, new: Array) -> ViewProbe:
    layer = decoded_layer(probe.hidden, probe.width)
    weights, bias = layer[:-1], layer[-1]
    errors = (old - new) @ weights
    centre, spread = new.mean(axis=0), new.std(axis=0)
    scale = spread + 0.1 * np.median(spread) + 1e-3  # tames dead channels
    scaled = (new - centre) / scale
    gram = scaled.T @ scaled + RIDGE * np.eye(len(scale))
    correction = np.linalg.solve(gram, scaled.T @ errors) / scale[:, None]
    shift = errors.mean(axis=0) - centre @ correction
    return probe.model_copy(update={"hidden": encoded_layer(weights + correction, bias + shift)})


@torch.no_grad()
def _statistics(network: SegmentationNetwork, picture: Image) -> Array:
    images = torch.tensor(picture).permute(2, 0, 1)[None] / 255
    return np.asarray(network(images).statistics()[0])
