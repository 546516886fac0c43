"""From video to overlay video: speed at 480p, and memory at 1080p for two lengths."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import Figures, write_looped, yardstick_ms
from robustsurg_deploy import Segmenter
from robustsurg_deploy.runtime.job import Outputs, run_job
from robustsurg_deploy.video.sources import open_source

COMMAND_THEN_PEAK = """
from robustsurg_deploy.bench.subject import peak_memory_mb
from robustsurg_deploy.cli.segment import main
main(standalone_mode=False)
print(round(peak_memory_mb()))
"""


def peak_memory_mb(video: Path, out: Path) -> int:
    outputs = "-o", out / "overlay.mp4", "--masks", out / "masks", "--report", out / "report"
    command = [sys.executable, "-c", COMMAND_THEN_PEAK, *map(str, (video, *outputs))]
    return int(subprocess.run(command, capture_output=True, check=True).stdout)


def measure(data: Path) -> Figures:
    videos, segmenter = data / "videos", Segmenter(backend="openvino")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        clip = write_looped(videos / "cholecystectomy_720p.mp4", folder / "a.mp4", 250, (480, 854))
        rounds = []
        for _ in range(3):
            outcome = run_job(
                segmenter, open_source(clip), Outputs(folder / "o.mp4", overwrite=True)
            )
            rounds.append((1000 * outcome.seconds / outcome.frames, yardstick_ms()))
        frame_ms, unit_ms = np.median(rounds, axis=0).tolist()
        memory = {}
        for count in 250, 2500:
            long = write_looped(videos / "hysterectomy_1080p.mp4", folder / "b.mp4", count, None)
            memory[f"{count} frames"] = peak_memory_mb(long, folder / str(count))
    return {
        "480p": {"fps": round(1000 / frame_ms, 1), "yardsticks": round(frame_ms / unit_ms, 2)},
        "yardstick_ms": unit_ms,
        "1080p_peak_memory_mb": memory,
    }
