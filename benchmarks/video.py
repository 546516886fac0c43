"""From video to overlay video at 854x480, with smoothing."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import Figures, write_looped, yardstick_ms
from robustsurg_deploy import Segmenter
from robustsurg_deploy.jobs.job import run_job
from robustsurg_deploy.jobs.plan import Outputs
from robustsurg_deploy.video.reading.sources import open_source


def measure(data: Path) -> Figures:
    videos = data / "videos"
    segmenter = Segmenter(backend="openvino")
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
    return {
        "480p": {"fps": round(1000 / frame_ms, 1), "yardsticks": round(frame_ms / unit_ms, 2)},
        "yardstick_ms": unit_ms,
    }
