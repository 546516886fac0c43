"""An instrument's tip, name and trail."""

import numpy as np

from robustsurg_deploy.description.vocabulary import kind_colour
from robustsurg_deploy.drawing import captions
from robustsurg_deploy.drawing.canvas import Canvas
from robustsurg_deploy.runtime.instruments.instrument import Detection

DOT_SHARE = 1 / 45  # of the frame's height
MAX_LAG = 2  # in dots, of a name behind its tip; any more and it could cover the dot


def draw_markers(
    canvas: Canvas, instruments: list[Detection], names: bool, trails: bool, numbers: bool = False
) -> None:
    if canvas.size[0] < captions.MIN_HEIGHT:
        return
    dot = canvas.size[0] * DOT_SHARE
    taken: list[tuple[float, float]] = []
    for instrument in (each for each in instruments if each.is_settled):
        colour = kind_colour(instrument.name)
        trail = np.array(instrument.trail)
        if trails:
            canvas.stroke(trail, colour, dot / 4)
        canvas.stroke(trail[-1:], captions.PANEL, 1.4 * dot)
        canvas.stroke(trail[-1:], colour, dot)
        if names:
            text = instrument.name.replace("_", " ")
            if numbers and instrument.track is not None:
                text += f" {instrument.track}"
            label = captions.render(((text, colour),), *canvas.size)
            # It follows the latest tips most, but not their every tremor, and never lags far.
            steady = np.average(trail, axis=0, weights=np.arange(1, len(trail) + 1) ** 3)
            x, y = steady.clip(trail[-1] - MAX_LAG * dot, trail[-1] + MAX_LAG * dot)
            height, width = label.shape[:2]
            top, left = y - 3 * dot - height, x - width / 2
            for other_top, other_left in taken:  # slides off an earlier label
                overlap = np.clip(3 * (1.3 - abs(left - other_left) / width), 0, 1)
                top += overlap * max(0, height - abs(top - other_top)) * np.sign(top - other_top)
            taken.append((top, left))
            canvas.stamp(label, round(top), round(left))
