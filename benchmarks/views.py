"""What `view` says of footage that its probe was not fitted on."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy import pictures
from benchmarks.common import Figures
from benchmarks.familiarity import WARM, in_a_scope
from robustsurg_deploy import Segmenter
from robustsurg_deploy.description.views import VIEWS, View
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.scope_views import cameras, stand_ins
from robustsurg_deploy.training.scope_views.examples import filmed
from robustsurg_deploy.training.scope_views.material import (
    frames_in,
    held_out_photographs,
    is_held_out,
)

ROOMS_A_PHOTOGRAPH = 6
THINNING = 10  # for `large`, of the larger sets
CLIPS = "video05", "video15"


def rooms(photographs: list[Path], every: int) -> Iterator[Image]:
    for number in range(0, ROOMS_A_PHOTOGRAPH * len(photographs), every):
        random = np.random.default_rng([1, number])
        scene = stand_ins.room(read_image(photographs[number // ROOMS_A_PHOTOGRAPH]), random)
        yield cameras.recorded(filmed(scene, random), random)


def footage(data: Path, every: int = 1) -> dict[str, Iterable[Image]]:
    def intermountain(*folders: str) -> list[Path]:
        found = (path for each in folders for path in frames_in(data / "intermountain" / each))
        return list(filter(is_held_out, found))

    def thinned(paths: list[Path]) -> Iterable[Image]:
        return map(read_image, paths[::every])

    photographs = held_out_photographs(data)
    warm = ((each * WARM).clip(0, 255).astype(np.uint8) for each in thinned(photographs))
    return {
        "sages val": thinned(frames_in(data / "sages/val")),
        "robustmis val": thinned(frames_in(data / "robustmis/val")),
        "intermountain inside": thinned(intermountain("appendectomy", "cholecystectomy")),
        "endovis15": thinned(frames_in(data / "endovis15")),
        "smoke": pictures(data / "videos/smoke_256.avi", 10 * every),
        "hysterectomy": pictures(data / "videos/hysterectomy_1080p.mp4", 25 * every),
        "intermountain trocar": map(read_image, intermountain("trocar")),
        "clip 05": pictures(data / "clips/video05.mp4", 20 * every),
        "intermountain outside": map(read_image, intermountain("outside")),
        "photographs": thinned(photographs),
        "warm photographs in a circle": map(in_a_scope, warm),
        "stand-ins for rooms": rooms(photographs, every),
        "no signal": map(read_image, frames_in(data / "intermountain/no_signal")),
    }


def counted(views: Iterable[View | None]) -> dict[View, int]:
    counts = Counter(views)
    return {view: counts[view] for view in VIEWS}


def by_frame(segmenter: Segmenter, data: Path, every: int = 1) -> Figures:
    sets = footage(data, every).items()
    return {name: counted(segmenter(frame).view for frame in frames) for name, frames in sets}


def measure(data: Path) -> Figures:
    lite = Segmenter("lite", "openvino")
    clips = {name: lite.stream(data / f"clips/{name}.mp4") for name in CLIPS}
    return {
        "lite": by_frame(lite, data),
        "tiny": by_frame(Segmenter("tiny", "openvino"), data),
        "lite in a session": {
            name: counted(result.view for result in results) for name, results in clips.items()
        },
        "large": by_frame(Segmenter("large", "openvino"), data, THINNING),
    }
