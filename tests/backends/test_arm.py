"""What we ask of OpenVINO on ARM. The processor that answers here is whatever runs the tests."""

import platform

import openvino
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends.cpu import openvino_cpu


@pytest.mark.parametrize(("machine", "hint"), [("x86_64", "f32"), ("aarch64", None)])
def test_only_x86_is_held_to_fp32_and_arm_says_what_it_does(
    monkeypatch, tmp_path, caplog, machine, hint
):
    asked, import_model = [], openvino.Core.import_model

    def note_hint(core, model, device, settings):
        asked.append(settings.get("INFERENCE_PRECISION_HINT"))
        return import_model(core, model, device, settings)

    monkeypatch.setenv("ROBUSTSURG_CACHE", str(tmp_path))
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(openvino.Core, "import_model", note_hint)
    monkeypatch.setattr(openvino_cpu, "_precision_of", lambda compiled: "fp16")
    Segmenter(backend="openvino")
    assert asked == [hint]
    assert ("computes this INT8 model in fp16" in caplog.text) == (hint is None)
