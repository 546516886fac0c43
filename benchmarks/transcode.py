"""The whole command on a 1080p recording, beside ffmpeg's plain transcode of it."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import Figures
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.paths import COMMAND

ROUNDS = 3
LOOPS = 3
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
X264 = ["-an", "-c:v", "libx264", "-preset", "superfast", "-crf", "21", "-bf", "0", "-g", "50"]
# Frames are paired by number, since rounded timestamps would pair some with their neighbours.
BY_NUMBER = "trim=end_frame=125,settb=1,setpts=N"
COMPARISON = f"[0]{BY_NUMBER}[ours];[1]{BY_NUMBER},split[a][b];[ours][a]ssim[both];[both][b]psnr"
UNPAINTED = ["--opacity", "0", "--no-outlines", "--no-legend", "--no-tips"]


def seconds_of(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - started


def quality(video: Path, source: Path) -> Figures:
    command = ["ffmpeg", "-i", video, "-i", source, "-lavfi", COMPARISON]
    log = subprocess.run([*map(str, command), "-f", "null", "-"], capture_output=True).stderr
    psnr, ssim = (float(re.findall(key + rb":([\d.]+)", log)[-1]) for key in (b"average", b"All"))
    return {"psnr": round(psnr, 2), "ssim": round(ssim, 4), "mb": round(video.stat().st_size / 1e6)}


def measure(data: Path) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        clip, out, plain = (Path(folder, f"{name}.mp4") for name in ("in", "out", "plain"))
        original = data / "videos/hysterectomy_1080p.mp4"
        seconds_of(*FFMPEG, "-stream_loop", LOOPS - 1, "-i", original, "-an", "-c", "copy", clip)
        ours = [*COMMAND, "segment", clip, "-o", out, "--overwrite"]
        commands = {
            "ours_for_one_frame": [*ours, "--end", 0.01],
            "ours": ours,
            "ffmpeg": [*FFMPEG, "-i", clip, *X264, plain],
        }
        rounds = [[seconds_of(*command) for command in commands.values()] for _ in range(ROUNDS)]
        frames = open_source(clip).frame_count
        seconds_of(*ours, *UNPAINTED)
        pictures = {"ours, unpainted": quality(out, clip), "ffmpeg": quality(plain, clip)}
    seconds = dict(zip(commands, np.median(rounds, axis=0).round(2).tolist(), strict=True))
    ratio = round(seconds["ours"] / seconds["ffmpeg"], 2)
    return {"frames": frames, "seconds": seconds, "times_the_transcode": ratio, "quality": pictures}
