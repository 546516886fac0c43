"""Real-time segmentation of laparoscopic video. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robustsurg_deploy.support.errors import RobustSurgError
from robustsurg_deploy.support.privacy import disable_telemetry

if TYPE_CHECKING:
    from robustsurg_deploy.drawing.overlay import Overlay, OverlayStyle
    from robustsurg_deploy.outputs.masks.reading import read_masks
    from robustsurg_deploy.outputs.masks.stored import StoredMask
    from robustsurg_deploy.runtime.classifier import Classifier
    from robustsurg_deploy.runtime.instruments.instrument import Instrument
    from robustsurg_deploy.runtime.result import Result
    from robustsurg_deploy.runtime.segmenter import Segmenter
    from robustsurg_deploy.runtime.session import Session
    from robustsurg_deploy.studies.reports import Reports, read_reports

__version__ = "0.3.0"
__all__ = [
    "Classifier",
    "Instrument",
    "Overlay",
    "OverlayStyle",
    "Reports",
    "Result",
    "RobustSurgError",
    "Segmenter",
    "Session",
    "StoredMask",
    "__version__",
    "read_masks",
    "read_reports",
]

disable_telemetry()

# Loaded on first use, so that `--help` is quick and training does not pull in the runtime.
_MODULE_OF = {
    "Classifier": "runtime.classifier",
    "Instrument": "runtime.instruments.instrument",
    "Overlay": "drawing.overlay",
    "OverlayStyle": "drawing.overlay",
    "Reports": "studies.reports",
    "Result": "runtime.result",
    "Segmenter": "runtime.segmenter",
    "Session": "runtime.session",
    "StoredMask": "outputs.masks.stored",
    "read_masks": "outputs.masks.reading",
    "read_reports": "studies.reports",
}


def __dir__() -> list[str]:
    """For a notebook's completion of names."""
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
