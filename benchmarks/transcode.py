"""The whole command on a 1080p recording, beside ffmpeg's plain transcode of it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy.video.sources import open_source

ROUNDS, LOOPS = 3, 3
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
X264 = ["-an", "-c:v", "libx264", "-preset", "superfast", "-crf", "21", "-bf", "0", "-g", "50"]


def seconds_of(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


def measure(data: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        clip, out = Path(folder, "in.mp4"), Path(folder, "out.mp4")
        original = data / "videos/hysterectomy_1080p.mp4"
        seconds_of(*FFMPEG, "-stream_loop", LOOPS - 1, "-i", original, "-an", "-c", "copy", clip)
        ours = [
            sys.executable,
            "-m",
            "robustsurg_deploy",
            "segment",
            clip,
            "-o",
            out,
            "--overwrite",
        ]
        commands = {
            "ours": ours,
            "ffmpeg": [*FFMPEG, "-i", clip, *X264, out],
            "ours_for_one_frame": [*ours, "--end", 0.01],
        }
        rounds = [[seconds_of(*command) for command in commands.values()] for _ in range(ROUNDS)]
        frames = open_source(clip).frame_count
    seconds = dict(zip(commands, np.median(rounds, axis=0).round(2).tolist(), strict=True))
    ratio = round(seconds["ours"] / seconds["ffmpeg"], 2)
    return {"frames": frames, "seconds": seconds, "times_the_transcode": ratio}
