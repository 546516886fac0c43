"""The one place that turns off the usage reports of our dependencies."""

import os

OPT_OUTS = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def disable_telemetry() -> None:
    """Must run before those libraries are imported; the package's import does it."""
    os.environ.update(OPT_OUTS)
