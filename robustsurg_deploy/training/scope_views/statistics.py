"""A model's statistics of frames, with a cache for a slow model."""

import hashlib
from pathlib import Path

import numpy as np

from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.video.phantom import Phantom


def _digest(values: Array) -> str:
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]


class Statistics:
    """Models share cached values if they give the very same ones for a drawn frame."""

    def __init__(self, engine: Backend, cache: Path) -> None:
        self._engine = engine
        self._folder = cache / _digest(self._compute(self._input(Phantom().draw(0)[0])))
        self._folder.mkdir(parents=True, exist_ok=True)

    def __call__(self, frame: Image) -> Array:
        picture = self._input(frame)
        path = self._folder / f"{_digest(picture)}.npy"
        if not path.exists():
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.save(file, self._compute(picture))
        return np.asarray(np.load(path))

    def _input(self, frame: Image) -> Image:
        return model_input(frame, find_scope(frame), self._engine.description.input_size)

    def _compute(self, picture: Image) -> Array:
        statistics = self._engine.infer(picture[None]).statistics
        assert statistics is not None
        return np.array(statistics[0])
