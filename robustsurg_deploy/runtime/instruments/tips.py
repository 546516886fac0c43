"""Where an instrument ends. Lengths are in widths of the scope's picture."""

import numpy as np

from robustsurg_deploy.runtime.instruments.shapes import Shape
from robustsurg_deploy.support.arrays import Array

END_DEPTH = 0.012  # cells count towards the end less, by this scale, the farther back they lie
# A thin end fades out of the mask, so cells this near to it count down to these log odds.
FAINT_REACH, FAINT_ODDS = 0.06, -2.0
# How far from its head's centre the end may lie: further on a plain rod than on a ragged shape,
# which may include a thread or another instrument.
RAGGED_FILL, RAGGED_REACH, PLAIN_REACH = 0.7, 0.11, 0.25
JAW_DEPTH = 0.03  # a notch in the front that is this deep lies between two jaws
JAW_LAG = 0.12  # by which one jaw may end behind the other


def working_end(shape: Shape, margin: Array, head: Array | None = None) -> Array:
    """The far end along its axis, or the middle between the ends of its open jaws.

    `margin` holds each cell's log odds of being an instrument's. `head` is its head's centre.
    """
    grid = shape.grid
    margin = margin.ravel()
    x, y = shape.axis.tolist()
    to_own = np.array([[x, y], [-y, x]], np.float32)  # along it, and across
    cells = shape.cells
    points = to_own @ shape.points.T
    jaws, openness = _between_jaws(points, grid.step)
    if head is not None:
        away = np.hypot(*(points - (to_own @ head)[:, None]))
        away -= away.min()
        plainness = shape.is_rod * min(1, (shape.fill - RAGGED_FILL) / (1 - RAGGED_FILL))
        on_head = away <= RAGGED_REACH + plainness * (PLAIN_REACH - RAGGED_REACH)
        cells, points = cells[on_head], points.compress(on_head, axis=1)

    faint = ((margin > FAINT_ODDS) & (margin <= 0)).nonzero()[0]
    faint_points = to_own @ grid.points.take(faint, axis=0).T
    ahead, aside = np.abs(faint_points - _front(points)[:, None])
    is_near = (ahead < FAINT_REACH) & (aside < FAINT_REACH / 2)
    sureness = np.tanh((margin[np.concatenate([cells, faint[is_near]])] - FAINT_ODDS) / 4) ** 2
    end = _front(np.concatenate([points, faint_points.compress(is_near, axis=1)], axis=1), sureness)

    end += openness * (jaws - end)
    end[0] += END_DEPTH  # by which such a mean lies behind a blunt end
    return np.minimum(np.maximum(end @ to_own, 0), grid.extent)


def _front(points: Array, sureness: Array | float = 1.0) -> Array:
    """The mean of the foremost of 2xN points, which moves smoothly as cells come and go."""
    weights = (sureness + 1e-6) * np.exp((points[0] - points[0].max()) / END_DEPTH)
    return points @ weights / weights.sum()


def _between_jaws(points: Array, step: float) -> tuple[Array, float]:
    """The middle of the two ends beside the front's deepest notch, and how surely they are jaws."""
    along, across = points
    lanes = ((across - across.min()) / (1.2 * step)).astype(int)  # so wide that none is skipped
    front = np.full(lanes.max() + 1, along.max() - JAW_LAG - JAW_DEPTH, along.dtype)
    np.maximum.at(front, lanes, along)
    left = np.maximum.accumulate(front)
    right = np.maximum.accumulate(front[::-1])[::-1]
    depths = np.minimum(left, right) - front
    notch = int(depths.argmax())
    openness = min(1.0, 2 * float(depths[notch]) / JAW_DEPTH - 1)
    if openness <= 0:
        return np.zeros(2), 0.0
    return (_front(points[:, lanes < notch]) + _front(points[:, lanes > notch])) / 2, openness
