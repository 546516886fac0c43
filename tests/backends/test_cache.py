import subprocess
import sys

import numpy as np
import pytest

from robustsurg_deploy import Segmenter
from robustsurg_deploy.backends import cache
from robustsurg_deploy.backends.cpu import openvino_cpu
from robustsurg_deploy.video.phantom import Phantom

FRAME = Phantom().draw(0)[0]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUSTSURG_CACHE", str(tmp_path))
    return tmp_path


def test_a_model_is_compiled_once_and_again_if_its_entry_is_damaged(folder, monkeypatch):
    compiled, compile_for_cpu = [], openvino_cpu.compile_for_cpu
    monkeypatch.setattr(
        openvino_cpu,
        "compile_for_cpu",
        lambda *a, **k: compiled.append(1) or compile_for_cpu(*a, **k),
    )
    first, second = Segmenter(backend="openvino"), Segmenter(backend="openvino")
    assert len(compiled) == 1 and first.backend == second.backend
    for entry in folder.iterdir():
        entry.write_bytes(entry.read_bytes()[:-1] + b"?")
    third = Segmenter(backend="openvino")
    assert len(compiled) == 2
    assert all(np.array_equal(each(FRAME).logits, first(FRAME).logits) for each in (second, third))


def test_a_known_model_loads_without_the_slow_import_of_onnx(segmenter):
    program = "import sys, robustsurg_deploy as r; r.Segmenter(); print('onnx' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_full_cache_drops_its_stalest_entries_and_nobody_elses_files(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 2500)
    (theirs := folder / "notes.engine").write_bytes(bytes(5000))
    store = cache.EngineCache("1", "cpu")
    for age, key in enumerate([b"used", b"stale"], start=1):
        store.write(store.engine_for(key), bytes(1000))
        cache.os.utime(store.engine_for(key), (age, age))
    assert store.read(store.engine_for(b"used"))
    store.write(store.engine_for(b"new"), bytes(1000))
    assert set(folder.iterdir()) == {theirs, *map(store.engine_for, [b"used", b"new"])}
