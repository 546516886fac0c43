"""Errors that a user can act on. The commands print them as one line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # the package's import must be quick, so that a command can catch Ctrl-C
    from pydantic import ValidationError

EXTRA_MODULES = {
    "train": ("torch", "torchvision", "timm", "accelerate", "scipy", "matplotlib"),
    "export": ("torch", "torchvision", "timm", "onnxscript"),
    "plots": ("matplotlib", "scipy"),
    "pandas": ("pandas",),
    "supervision": ("supervision",),
    "app": ("gradio", "uvicorn"),
    "cluster": ("ray",),
    "serve": ("fastapi", "uvicorn", "websockets", "prometheus_client", "python_multipart"),
    "rtx": ("tensorrt_rtx",),
    "ort": ("onnxruntime",),
}


class RobustSurgError(Exception):
    """Base of every error that comes from the input or the machine and not from a bug."""


class InputError(RobustSurgError, ValueError):
    """A file, frame or setting cannot be used."""


class SettingError(InputError):
    """A setting is wrong whatever the input. The commands exit with status 2."""


class TooLargeError(InputError):
    """An input is past a stated limit."""


class OutputError(InputError):
    """An output cannot be written."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path = path
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class BusyError(OutputError):
    """Another run holds an output's lock."""


class BackendError(RobustSurgError):
    """An inference engine is missing or cannot run the model here."""


class NoGpuError(BackendError):
    """This machine has no GPU for the back end; `auto` moves on without a warning."""


class MissingExtraError(RobustSurgError):
    """An optional dependency is not installed."""


def install_hint(extra: str) -> str:
    return f'run pip install ".[{extra}]" in a clone of robustsurg-deploy'


def require_extra(extra: str, purpose: str, modules: Iterable[str] | None = None) -> None:
    """Fail with the install command unless the extra's modules, or just these, are present."""
    for module in modules or EXTRA_MODULES[extra]:
        if find_spec(module) is None:
            raise MissingExtraError(f"{purpose} needs {module}: {install_hint(extra)}")


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__


def without_folders(error: BaseException) -> str:
    """`one_line` for text that is passed on: the system's errors quote whole paths."""
    if isinstance(error, OutputError):
        return f"{_file_name(error.path)}: {error.cause}"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{_file_name(Path(str(error.filename)))}: {error.strerror}"
    return one_line(error)


def _file_name(path: Path) -> str:
    is_file = path.suffix and not path.is_dir()
    return path.name if is_file else "a folder"


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Whatever goes wrong in taking a file's content apart becomes one line that names it."""
    try:
        yield
    except InputError:
        raise
    except RecursionError:
        raise TooLargeError(f"{path}: is nested too deeply to be {what}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else one_line(error)[:160]
        raise InputError(f"{path}: cannot be read as {what}: {cause}") from None


def explain_invalid(error: "ValidationError", source: object) -> InputError:
    """Turn pydantic's report into one line that names the file and each faulty key."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in fault["loc"])
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            faults.append(f"unknown key '{key}'")
        else:
            faults.append(f"{key}: {message}" if key else message)
    return InputError(f"{source}: {'; '.join(faults)}")
