"""What `share` leaves of rooms and text in made recordings, what it keeps, and its time."""

import itertools
import resource
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import Figures
from benchmarks.sharing_scenes import CAPTIONS, RATE, is_in_a_stay, pictures, write_scene
from robustsurg_deploy.training.scope_views.material import held_out_photographs
from robustsurg_deploy.video.reading.sources import open_source
from tests.helpers.paths import COMMAND

CLIPS = ("clips/video26.mp4", "videos/video52_00160.mp4", "videos/cholecystectomy_720p.mp4")
ROOMS = ("00004_77400.jpg", "00007_116280.jpg", "00007_122740.jpg")  # of validation videos
PLAIN_CLIP = "videos/hysterectomy_1080p.mp4"
BLACK = 24
INKED = 64  # of 255; fainter pixels are a letter's soft edge


def cpu_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [*COMMAND, *map(str, arguments), "--threads", "1", "--overwrite"]
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def leaks_of(recording: Path, copy: Path) -> Figures:
    """A caption counts as left in a frame if one pixel of its letters differs from black."""
    cpu_seconds("share", recording, "-o", copy, "--keep-time")
    kept = rooms = inside = captions = 0
    left = dict.fromkeys(CAPTIONS, 0)
    for frame in open_source(copy).frames():
        is_lit = np.maximum.reduce(cv2.split(frame.pixels)) > BLACK
        inside += not is_in_a_stay(frame.index)
        if not is_lit.any():
            continue
        rooms += is_in_a_stay(frame.index)
        kept += not is_in_a_stay(frame.index)
        for name, caption in CAPTIONS.items():
            if (ink := caption.ink(frame.index / RATE, frame.size)) is not None:
                captions += 1
                left[name] += bool(is_lit[ink > INKED].any())
    return {
        "inside_frames_kept": round(kept / inside, 3),
        "room_frames_left": rooms,
        "captions_in_kept_frames": captions,
        "captions_left": {name: count for name, count in left.items() if count},
    }


def losses_of(clip: Path, copy: Path) -> Figures:
    """Of a clip with nothing added."""
    pairs = zip(open_source(clip).frames(), open_source(copy).frames(), strict=True)
    shares = np.array(
        [
            (after.preview[..., 0] > BLACK)[before.preview[..., 0] > 2 * BLACK].mean()
            for before, after in itertools.islice(pairs, 0, None, 5)
        ]
    )
    return {
        "frames_kept": round(float((shares > 0).mean()), 3),
        "picture_kept_in_those": round(float(shares[shares > 0].mean()), 3),
    }


def times_of(clip: Path, copy: Path) -> Figures:
    overlay = cpu_seconds("segment", clip, "-o", copy.with_name("overlay.mp4"))
    sharing = cpu_seconds("share", clip, "-o", copy, "--keep-time")
    seconds = {"segment": round(overlay, 1), "share": round(sharing, 1)}
    return {"cpu_seconds": seconds, "times_the_overlay": round(sharing / overlay, 2)}


def measure(data: Path) -> Figures:
    photographs = held_out_photographs(data)
    scenes = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy = folder / "copy.mp4"
        for number, clip in enumerate(CLIPS):
            rooms = [data / "intermountain/outside" / ROOMS[number], photographs[number]]
            frames = pictures(data / clip, rooms[:: (-1) ** number], list(CAPTIONS.values()))
            scenes[clip] = leaks_of(write_scene(folder / "scene.mp4", frames), copy)
        timed = times_of(data / PLAIN_CLIP, copy) | losses_of(data / PLAIN_CLIP, copy)
    return {"scenes": scenes, "1080p": timed}
