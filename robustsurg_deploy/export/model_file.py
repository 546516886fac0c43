"""Turn a checkpoint into a verified model file."""

import logging
from collections.abc import Sequence
from pathlib import Path

import onnx

from robustsurg_deploy.backends.agreement import Agreement
from robustsurg_deploy.backends.model_file import describe_model
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.backends.trial_frames import drawn_frames, extreme_frames
from robustsurg_deploy.description.model import ModelDescription, Precision
from robustsurg_deploy.export.equalisation import equalise
from robustsurg_deploy.export.frames import real_frames
from robustsurg_deploy.export.graph import trace_to_onnx
from robustsurg_deploy.export.quantisation import quantise
from robustsurg_deploy.export.transformers import quantise_weights_only
from robustsurg_deploy.export.verification import verify
from robustsurg_deploy.models.checkpoint import Network, load_checkpoint
from robustsurg_deploy.models.folding import FoldedNetwork
from robustsurg_deploy.support.arrays import Image, Size
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.weights import resolve_model

VERIFY_EVERY = 5  # one real frame in five is kept from calibration, to verify on

log = logging.getLogger(__name__)


def build_model_file(
    network: Network, description: ModelDescription, calibration: Sequence[Image] = ()
) -> onnx.ModelProto:
    """The graph at the description's size and precision; not verified."""
    folded = FoldedNetwork(network, half=description.precision == "fp16")
    is_classifier = description.task == "classification"
    model = trace_to_onnx(folded, description.input_size, any_batch=is_classifier)
    if description.precision == "int8" and description.has_frozen_backbone:
        model = quantise_weights_only(model)
    elif description.precision == "int8":
        model = quantise(equalise(model, calibration), calibration)
    parameters, gmac = folded.count_work(description.input_size)
    description = description.changed(parameters=parameters, gmac=round(gmac, 3))
    describe_model(model, description)
    onnx.checker.check_model(model, full_check=True)
    return model


def _as_exported(trained: ModelDescription, precision: Precision, size: Size) -> ModelDescription:
    """Without what was measured at another size, or on weights that INT8 rounds."""
    is_resized = size != trained.input_size
    if trained.task == "segmentation" and (is_resized or not trained.familiarity):
        cause = (
            "its tests hold only at its own size"
            if trained.familiarity
            else "the checkpoint has no tests for it"
        )
        log.warning("this model file cannot flag unfamiliar footage: %s", cause)
    if is_resized and trained.views:
        log.warning("this model file cannot tell the view: its probe holds only at its own size")
    return trained.changed(
        precision=precision,
        input_size=size,
        scores={} if is_resized or precision == "int8" else trained.scores,
        familiarity=() if is_resized else trained.familiarity,
        views=None if is_resized else trained.views,
    )


def export_model(
    checkpoint: str | Path,
    out: Path,
    precision: Precision = "fp32",
    size: Size | None = None,
    calibrate: Path | None = None,
    classes: str | None = None,
) -> Agreement:
    """Write `out` only if it agrees with the checkpoint, on real frames if `calibrate` has some.

    `classes` is the class file of a dataset to calibrate on, if it needs one.
    """
    network, description = load_checkpoint(checkpoint)
    if precision == "int8" and calibrate is None and not description.has_frozen_backbone:
        raise InputError("int8 needs real frames: pass --calibrate with a video or a folder")
    description = _as_exported(description, precision, size or description.input_size)
    real = []
    if calibrate:
        checkpoint_path = resolve_model(checkpoint, checkpoint=True)
        real = real_frames(calibrate, description, checkpoint_path, classes)
    held_out = real[::VERIFY_EVERY]
    calibration = [frame for index, frame in enumerate(real) if index % VERIFY_EVERY]

    model = build_model_file(network, description, calibration or real)
    drawn = drawn_frames(description)
    extremes = [*extreme_frames(description.input_size), drawn[0]]
    with replacing(out) as scratch:
        scratch.write_bytes(model.SerializeToString())
        backend = load_backend(scratch, "openvino")
        return verify(backend, network, held_out or drawn, extremes)
