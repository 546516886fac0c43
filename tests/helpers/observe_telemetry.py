"""Import the modules named as arguments, then print which libraries would report their usage.

Run it only through tests/support/test_privacy.py, which takes the network away.
"""

import importlib
import json
import sys
from pathlib import Path
from unittest import mock


def openvino_reports():
    """Whether its import hands an event to the sender."""
    with mock.patch("openvino_telemetry.utils.sender.TelemetrySender.send") as send:
        importlib.import_module("openvino")
    return send.called


def onnxruntime_reports():
    """Whether its import stores the device id and the queue of events that it uploads from."""
    before = set(Path.home().rglob("*"))
    importlib.import_module("onnxruntime")
    return set(Path.home().rglob("*")) != before


def gradio_reports():
    """Whether making a page starts a report."""
    import gradio

    with (
        mock.patch("gradio.analytics._do_analytics_request") as send,
        mock.patch("gradio.analytics.version_check"),
    ):
        gradio.Blocks()
    return send.called


def huggingface_hub_reports():
    """Whether the headers of a download would tell what else is installed."""
    from huggingface_hub.utils import build_hf_headers

    return "torch/" in build_hf_headers(token=False)["user-agent"]


def ray_reports():
    from ray._common.usage.usage_lib import usage_stats_enabled

    return usage_stats_enabled()


if __name__ == "__main__":
    for module in sys.argv[1:]:
        importlib.import_module(module)
    reports = {
        "openvino": openvino_reports(),
        "onnxruntime": onnxruntime_reports(),
        "gradio": gradio_reports(),
        "huggingface_hub": huggingface_hub_reports(),
        "ray": ray_reports(),
    }
    print(json.dumps(reports))
