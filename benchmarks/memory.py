"""The command's peak memory at 1080p with every output, for two lengths of video."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import Figures, write_looped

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
    peaks = {}
    for count in 250, 2500:
        with tempfile.TemporaryDirectory() as folder:
            source = data / "videos/hysterectomy_1080p.mp4"
            video = Path(folder, "long.mp4")
            write_looped(source, video, count, None)
            peaks[f"{count} frames"] = peak_memory_mb(video, Path(folder))
    return {"peak_memory_mb": peaks}
