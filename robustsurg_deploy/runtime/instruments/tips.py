"""Where an instrument ends. Lengths are in widths of the scope's picture."""

import numpy as np

from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

END_DEPTH = 0.012  # cells count towards the end less, by this scale, the farther back they lie
# A thin end fades out of the mask, so cells this near to it count down to these log odds.
FAINT_REACH, FAINT_ODDS = 0.06, -2.0
# How far from its head's centre the end may lie: further on a plain rod than on a ragged shape,
# which may include a thread or another instrument.
FILLS, HEAD_REACHES = (0.7, 1.0), (0.11, 0.25)
JAW_REACH = 0.2  # the same for open jaws, which make a shape ragged
JAW_DEPTH = 0.03  # a notch in the front that is this deep lies between two jaws
JAW_LAG = 0.12  # by which one jaw may end behind the other


def working_end(shape: Shape, margin: Array, head: Array | None = None) -> Array:
    """The far end along its axis, or the middle between the ends of its open jaws.

    `margin` holds each cell's log odds of being an instrument's. `head` is its head's centre.
    """
    grid = shape.grid
    margin = margin.ravel()
    to_own = np.array([shape.axis, [-shape.axis[1], shape.axis[0]]])  # along it, and across
    points = to_own @ shape.points.T
    away = np.zeros(len(shape.cells)) if head is None else np.hypot(*(shape.points - head).T)
    away -= away.min()
    jaws, openness = _between_jaws(points[:, away <= JAW_REACH], grid.step)
    on_head = away <= np.interp(shape.fill, FILLS, HEAD_REACHES)
    cells, points = shape.cells[on_head], points[:, on_head]

    faint = np.flatnonzero((margin > FAINT_ODDS) & (margin <= 0))
    faint_points = to_own @ grid.points[faint].T
    ahead, aside = np.abs(faint_points - _front(points)[:, None])
    is_near = (ahead < FAINT_REACH) & (aside < FAINT_REACH / 2)
    sureness = np.tanh((margin[np.concatenate([cells, faint[is_near]])] - FAINT_ODDS) / 4) ** 2
    end = _front(np.concatenate([points, faint_points[:, is_near]], axis=1), sureness)

    end += openness * (jaws - end)
    end[0] += END_DEPTH  # by which such a mean lies behind a blunt end
    return (end @ to_own).clip(0, grid.extent)


def _front(points: Array, sureness: Array | float = 1.0) -> Array:
    """The mean of the foremost of 2xN points, which moves smoothly as cells come and go."""
    weights = (sureness + 1e-6) * np.exp((points[0] - points[0].max()) / END_DEPTH)
    return points @ weights / weights.sum()


def _between_jaws(points: Array, step: float) -> tuple[Array, float]:
    """The middle of the two ends beside the front's deepest notch, and how surely they are jaws."""
    along, across = points
    lanes = ((across - across.min()) / (1.2 * step)).astype(int)  # so wide that none is skipped
    front = np.full(lanes.max() + 1, along.max() - JAW_LAG - JAW_DEPTH)
    np.maximum.at(front, lanes, along)
    left = np.maximum.accumulate(front)
    right = np.maximum.accumulate(front[::-1])[::-1]
    depths = np.minimum(left, right) - front
    notch = int(depths.argmax())
    openness = min(1.0, 2 * float(depths[notch]) / JAW_DEPTH - 1)
    if openness <= 0:
        return np.zeros(2), 0.0
    return (_front(points[:, lanes < notch]) + _front(points[:, lanes > notch])) / 2, openness
