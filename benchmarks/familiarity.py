"""How often `familiar` is True, on footage that should be and footage that should not."""

from pathlib import Path

import numpy as np
import skimage.data

from benchmarks.common import Figures
from robustsurg_deploy import Segmenter
from robustsurg_deploy.arrays import Image
from robustsurg_deploy.data.datasets import open_dataset
from robustsurg_deploy.files import find_files
from robustsurg_deploy.pictures import IMAGE_SUFFIXES, read_image
from robustsurg_deploy.video.sources import open_source

PHOTOGRAPHS = ["astronaut.png", "brick.png", "camera.png", "chelsea.png", "coffee.png"]
PHOTOGRAPHS += ["coins.png", "grass.png", "gravel.png", "moon.png", "motorcycle_left.png"]
PHOTOGRAPHS += ["page.png", "rocket.jpg", "hubble_deep_field.jpg", "clock_motion.png"]


def synthetic_strangers() -> dict[str, list[Image]]:
    random, shape = np.random.default_rng(0), (480, 854, 3)
    return {
        "black": [np.full(shape, level, np.uint8) for level in (0, 4, 16)],
        "noise": [random.integers(0, top, shape, np.uint8) for top in (16, 64, 128, 256)],
        "photographs": [read_image(Path(skimage.data.data_dir, name)) for name in PHOTOGRAPHS],
    }


def footage(data: Path) -> dict[str, list[Image]]:
    def labelled(folder: str, split: str | None) -> list[Image]:
        return [read_image(s.image) for s in open_dataset(data / folder).subset(split).samples]

    def clip(name: str) -> list[Image]:
        return [f.pixels for f in open_source(data / "videos" / name).frames() if f.index % 5 == 0]

    patients, endoscapes = labelled("cholecseg8k", "val"), labelled("endoscapes", "val")
    return synthetic_strangers() | {
        "swapped channels": [frame[..., ::-1] for frame in patients + endoscapes],
        "eye operation": [read_image(p) for p in find_files(data / "cataract", IMAGE_SUFFIXES)],
        "videos 17 and 52": patients,
        "their cropped clips": clip("video17_01563.mp4") + clip("video52_00160.mp4"),
        "endoscapes val": endoscapes,
        "720p cholecystectomy": clip("cholecystectomy_720p.mp4"),
        "colorectal (endovis15)": labelled("endovis15", None),
        "hysterectomy": clip("hysterectomy_1080p.mp4"),
    }


def measure(data: Path) -> Figures:
    segmenter = Segmenter(backend="openvino")
    return {
        name: {"frames": len(frames), "familiar": sum(bool(segmenter(f).familiar) for f in frames)}
        for name, frames in footage(data).items()
    }
