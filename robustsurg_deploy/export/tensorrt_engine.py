"""Finish an export for a GPU: build the TensorRT engine, and verify it if there is a GPU."""

from pathlib import Path

from robustsurg_deploy.backends.agreement import Agreement
from robustsurg_deploy.backends.model_file import ModelFile
from robustsurg_deploy.backends.nvidia.gpu import fixed_graph
from robustsurg_deploy.backends.nvidia.tensorrt_plans import build_rtx_plan
from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.backends.trial_frames import drawn_frames, extreme_frames
from robustsurg_deploy.export.frames import real_frames
from robustsurg_deploy.export.model_file import VERIFY_EVERY
from robustsurg_deploy.export.verification import verify
from robustsurg_deploy.models.checkpoint import load_checkpoint
from robustsurg_deploy.support.errors import BackendError, MissingExtraError, NoGpuError
from robustsurg_deploy.support.files import replacing


def finish_for_tensorrt(checkpoint: Path, model_file: Path, calibrate: Path | None) -> str:
    try:
        agreement = _run_engine("tensorrt", checkpoint, model_file, calibrate)
    except (MissingExtraError, NoGpuError) as error:
        raise BackendError(
            f"no engine was built here ({error}). {model_file} is verified and kept: copy it to "
            f"the GPU machine and run robustsurg-bench --model {model_file.name} --backend tensorrt"
        ) from None
    return f"TensorRT engine cached. Agreement with the checkpoint: {agreement.percent:.2f}%"


def finish_for_rtx(
    checkpoint: Path, model_file: Path, engine_file: Path, calibrate: Path | None
) -> str:
    plan = build_rtx_plan(fixed_graph(ModelFile.read(model_file)))
    with replacing(engine_file) as scratch:
        scratch.write_bytes(plan.content)
    built = f"{engine_file}: a TensorRT-RTX engine of {len(plan.content) / 1e6:.1f} MB."
    try:
        agreement = _run_engine("tensorrt-rtx", checkpoint, model_file, calibrate)
    except (MissingExtraError, NoGpuError):
        return (
            f"{built} It was built, but not run, since there is no GPU here. On the RTX machine, "
            f"run robustsurg-bench --model {model_file.name} --backend tensorrt-rtx"
        )
    return f"{built} Agreement with the checkpoint on this GPU: {agreement.percent:.2f}%"


def _run_engine(name: str, checkpoint: Path, model_file: Path, calibrate: Path | None) -> Agreement:
    backend = load_backend(model_file, name)
    description = backend.description
    if calibrate:
        frames = real_frames(calibrate, description, checkpoint)[::VERIFY_EVERY]
    else:
        frames = drawn_frames(description)
    network, _ = load_checkpoint(checkpoint)
    return verify(backend, network, frames, extreme_frames(description.input_size))
