"""Work out which model files and back ends a benchmark compares, exporting any it lacks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.registry import BACKENDS, locate
from robustsurg_deploy.description.model import Precision
from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.support.errors import InputError, require_extra
from robustsurg_deploy.weights import BUNDLED, is_checkpoint, resolve_model

# Names for the paper's network with random weights, which takes as long as a trained one.
UNTRAINED = {"paper": "robustsurg", "paper-baseline": "baseline"}


@dataclass(frozen=True)
class Candidate:
    model: str  # as the user named it
    path: Path
    backend: str
    reference: Path | None  # the same weights in FP32, if they are at hand


def plan(
    models: Sequence[str],
    backends: Sequence[str],
    precisions: Sequence[str | None],
    sizes: Sequence[Size | None],
    frames: Sequence[Image],
    folder: Path,
) -> list[Candidate]:
    """Every combination. The torch back ends run a checkpoint, each in its one precision."""
    for precision in set(precisions) - set(get_args(Precision)):
        raise InputError(f"unknown precision '{precision}'; choose fp32, fp16 or int8")
    for backend in backends:
        locate(BUNDLED[0], backend)
    candidates = []
    for number, (model, size) in enumerate(itertools.product(models, sizes or [None])):
        variants = _Variants(model, size, frames, folder / str(number))
        for backend in backends:
            as_given = backend == "auto" and not precisions and variants.is_checkpoint_only
            if as_given or (backend != "auto" and BACKENDS[backend].takes_checkpoint):
                paths = [variants.checkpoint()]
            else:
                paths = [variants.model_file(precision) for precision in precisions or [None]]
            candidates += [Candidate(model, path, backend, variants.reference) for path in paths]
    return candidates


class _Variants:
    """One model at one size, in whichever forms are asked for."""

    def __init__(
        self, model: str, size: Size | None, frames: Sequence[Image], folder: Path
    ) -> None:
        self._model = model
        self._size = size
        self._frames = frames
        self._folder = folder
        self._given = None if model in UNTRAINED else resolve_model(model)
        self.is_checkpoint_only = self._given is not None and is_checkpoint(self._given)
        self._has_checkpoint = self._given is None or model in BUNDLED or self.is_checkpoint_only

    @property
    def reference(self) -> Path | None:
        if self._has_checkpoint:
            return self.checkpoint()
        assert self._given is not None
        return self._given if ModelFile.read(self._given).description.precision == "fp32" else None

    def checkpoint(self) -> Path:
        if not self._has_checkpoint:
            raise InputError(
                f"{self._model}: is a model file; other sizes, other precisions and the torch "
                "back ends need its checkpoint"
            )
        if self._given and not self._size:
            return resolve_model(self._model, checkpoint=True)
        path = self._folder / "model.safetensors"
        if not path.exists():
            require_extra("export", "Timing this size or architecture")
            from robustsurg_deploy.bench.variants import write_checkpoint

            write_checkpoint(self._model, UNTRAINED.get(self._model), self._size, path)
        return path

    def model_file(self, precision: str | None) -> Path:
        if self._given and not self.is_checkpoint_only:
            own = ModelFile.read(self._given).description
            if precision in (None, own.precision) and self._size in (None, own.input_size):
                return self._given
            precision = precision or own.precision
        path = self._folder / f"{precision or 'fp32'}.onnx"
        if not path.exists():
            checkpoint = self.checkpoint()
            require_extra("export", "Timing another precision or size")
            from robustsurg_deploy.bench.variants import write_model_file

            write_model_file(checkpoint, path.stem, self._frames, path)
        return path
