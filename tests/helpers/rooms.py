"""Tiny recordings with a room in them, and a model that takes no time to tell."""

import base64
import contextlib
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.views import ViewProbe
from robustsurg_deploy.runtime import segmenter
from tests.helpers.clips import write_clip
from tests.helpers.stand_in import StandIn


def _layer(*rows):
    return base64.b64encode(np.array(rows, "<f4").tobytes()).decode()


class Viewing(StandIn):
    """It calls a picture that is more blue than red outside."""

    description = StandIn.description.changed(
        views=ViewProbe(width=1, hidden=_layer([1], [0]), output=_layer([0, 0, 1], [5, 0, 0]))
    )

    def infer(self, images, overlap=False):
        red, _, blue = images[0].mean(axis=(0, 1))
        return NetworkOutputs(
            logits=super().infer(images).logits, statistics=np.array([[blue - red]])
        )


@contextlib.contextmanager
def lite_tells_views():
    """Within `standing_in`. No other model can tell."""

    def load(model, *_):
        return Viewing() if model == "lite" else StandIn()

    with mock.patch.object(segmenter, "load_backend", load):
        yield


def tissue(index=0, size=(96, 128)):
    """Smooth, red and drifting."""
    rows, columns = np.indices(size)
    wave = 35 * np.sin((columns + 2 * index) / 17) * np.cos(rows / 23)
    return np.dstack([170 + wave, 70 + wave / 2, 50 + wave / 2]).astype("u1")


def written_on(picture, text, place, scale=0.5):
    font = cv2.FONT_HERSHEY_SIMPLEX
    return cv2.putText(picture.copy(), text, place, font, scale, (255,) * 3, 1, cv2.LINE_AA)


def operation(path, frames=40, rooms=(), **options):
    """Ten frames a second. `rooms` are the indices of those outside the body."""
    pictures = [tissue(n)[..., ::-1].copy() if n in rooms else tissue(n) for n in range(frames)]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return write_clip(Path(path), pictures, rate=10, **options)
