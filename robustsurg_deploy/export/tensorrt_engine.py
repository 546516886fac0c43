"""Finish an export on the GPU: build the TensorRT engine, cache it, and verify it."""

from pathlib import Path

from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.errors import BackendError, MissingExtraError, NoGpuError
from robustsurg_deploy.export.frames import drawn_frames, extreme_frames, real_frames
from robustsurg_deploy.export.model_file import VERIFY_EVERY
from robustsurg_deploy.export.verification import Agreement, verify
from robustsurg_deploy.models.checkpoint import load_checkpoint


def build_engine(checkpoint: Path, model_file: Path, calibrate: Path | None) -> Agreement:
    try:
        backend = load_backend(model_file, "tensorrt")
    except (MissingExtraError, NoGpuError) as error:
        raise BackendError(
            f"no engine was built here ({error}). {model_file} is verified and kept: copy it to "
            f"the GPU machine and run robustsurg-bench --model {model_file.name} --backend tensorrt"
        ) from None
    description = backend.description
    frames = real_frames(calibrate, description, checkpoint)[::VERIFY_EVERY] if calibrate else []
    network, extremes = load_checkpoint(checkpoint)[0], extreme_frames(description.input_size)
    return verify(backend, network, frames or drawn_frames(description), extremes)
