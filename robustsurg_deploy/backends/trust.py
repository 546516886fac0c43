"""Check a GPU's answers against the CPU's, once for each back end, model and device."""

from collections.abc import Callable

import robustsurg_deploy
from robustsurg_deploy.backends.agreement import Agreement
from robustsurg_deploy.backends.cache import EngineCache
from robustsurg_deploy.backends.comparison import VerificationError, compare
from robustsurg_deploy.backends.protocol import Backend
from robustsurg_deploy.backends.trial_frames import drawn_frames, extreme_frames
from robustsurg_deploy.support.errors import BackendError

DRAWN_FRAMES = 4


def agreement_with_cpu(backend: Backend, on_cpu: Backend) -> Agreement:
    """Raises VerificationError if any output or class differs by more than rounding explains."""
    description = backend.description
    return compare(
        backend,
        lambda frame: on_cpu.infer(frame[None]).by_name(),
        "its run on the CPU",
        drawn_frames(description, DRAWN_FRAMES),
        extreme_frames(description.input_size),
    )


def require_agreement(backend: Backend, model: bytes, load_on_cpu: Callable[[], Backend]) -> None:
    """`model` is the content of the file that `backend` runs. The verdict is cached, either way."""

    def find_fault() -> bytes:
        try:
            agreement_with_cpu(backend, load_on_cpu())
        except VerificationError as error:
            return str(error).encode()
        return b""

    cache = EngineCache(robustsurg_deploy.__version__, str(backend.info))
    if fault := cache.remember(model, "verdict", find_fault):
        raise BackendError(f"{fault.decode()}. To check again, empty {cache.folder}")
