import contextlib
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.helpers.clips import numbered, read_clip, write_clip
from tests.helpers.feeds import free_port, wait_for_port
from tests.helpers.outputs import statuses
from tests.helpers.paths import COMMAND


def test_one_bad_file_stops_nothing_and_a_rerun_does_only_what_is_left(cli, tmp_path):
    for day, frames in ("monday", 3), ("tuesday", 4):
        (tmp_path / day).mkdir()
        write_clip(tmp_path / day / "case.MP4", numbered(frames))
    (tmp_path / "monday/broken.mp4").write_text("not a video")
    whole = write_clip(tmp_path / "tuesday/cut.mkv", numbered(20)).read_bytes()
    (tmp_path / "tuesday/cut.mkv").write_bytes(whole[: len(whole) // 2])
    out = tmp_path / "out"  # inside the archive, as people put it
    command = "segment", tmp_path, "-o", out, "--report", out

    assert "2 of 4 recordings" in cli(*command, status=1).stderr
    assert statuses(out) == ["failed", "done", "done", "partial"]
    overlays = sorted(out.glob("case-*_overlay.mp4"), key=lambda path: len(read_clip(path)[0]))
    assert [len(read_clip(path)[0]) for path in overlays] == [3, 4]

    (tmp_path / "monday/broken.mp4").unlink()
    (tmp_path / "tuesday/cut.mkv").write_bytes(whole)
    overlays[1].unlink()
    untouched = overlays[0].stat().st_mtime_ns
    cli(*command)
    assert statuses(out) == ["skipped", "done", "done"]
    assert not list(out.rglob("*PARTIAL*"))
    assert "--overwrite" in cli(*command, "--opacity", "1", status=1).stdout
    assert overlays[0].stat().st_mtime_ns == untouched


@pytest.fixture
def ray_cluster(tmp_path_factory):
    """A one-node cluster on loopback, with usage reporting off."""
    home, port = tmp_path_factory.mktemp("r"), free_port()
    # Without this file a Ray head asks cloud metadata servers where it runs, even so.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    settings |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    start = [Path(sys.executable).with_name("ray"), "start", "--head", "--block", f"--port={port}"]
    start += ["--node-ip-address=127.0.0.1", "--include-dashboard=false", "--disable-usage-stats"]
    start += ["--num-cpus=2", "--object-store-memory=100000000"]
    with psutil.Popen(start, env=os.environ | settings | {"HOME": str(home)}) as head:
        try:
            wait_for_port(port, head)
            while head.poll() is None and not any("raylet" in p.name() for p in head.children()):
                time.sleep(0.2)
            yield f"127.0.0.1:{port}", head, os.environ | settings
        finally:
            for process in [*head.children(recursive=True), head]:
                process.kill()


def writer_into(folder, processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if any(
                str(folder) in each.path and each.path.endswith(".mp4")
                for each in process.open_files()
            ):
                return process
    time.sleep(0.02)


def test_a_cluster_finishes_although_a_worker_is_killed(ray_cluster, tmp_path):
    address, head, environment = ray_cluster
    inputs = [write_clip(tmp_path / f"{name}.mp4", numbered(100)) for name in "ab"]
    out = tmp_path / "out"
    command = [*COMMAND, "segment", *inputs, "-o", out, "--masks", out, "--ray", address]
    with subprocess.Popen(command, env=environment) as process:
        while not (worker := writer_into(out, head.children(recursive=True))):
            assert process.poll() is None
        worker.kill()
        assert process.wait(timeout=180) == 0
    assert statuses(out) == ["done", "done"]
    assert [len(read_clip(path)[0]) for path in out.glob("*.mp4")] == [100, 100]
    assert len(list(out.glob("*/0*.png"))) == 200 and not list(out.rglob("*PARTIAL*"))
