"""Look through recordings for frames that could be labelled."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from robustsurg_deploy.runtime.instruments.finder import instrument_margin
from robustsurg_deploy.runtime.result import Result
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.sharing.stills import InsideCheck
from robustsurg_deploy.sharing.tags import picture_tags, recording_tag
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.video.reading.sampling import spread_frames
from robustsurg_deploy.video.source import CutOffError, Source

JUDGED_SIZE = (224, 320)
MIN_BRIGHTNESS, MIN_CONTRAST = 20, 8  # grey levels
LOOK_GRID = (6, 4)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    recording: str  # a tag that names nobody
    index: int
    time: float
    file: Path  # its picture, which is not yet cleaned
    sharpness: float
    doubt: float  # the model's
    look: Array  # near to that of a like frame

    @property
    def name(self) -> str:
        return f"{self.recording}_{round(1000 * self.time):09d}ms"


def candidates_in(
    source: Source,
    segmenter: Segmenter,
    is_inside: InsideCheck,
    count: int,
    least: int,
    scratch: Path,
) -> Iterator[Candidate]:
    """Up to about `count` frames from inside the body. Their pictures wait in `scratch`."""
    assert source.path is not None
    tags = picture_tags(source.path) if source.path.is_dir() else None
    own_tag = "" if tags else recording_tag(source.path)
    try:
        for frame in spread_frames(source, count, least):
            result = segmenter(frame.pixels)
            picture = model_input(result.frame, result.scope, JUDGED_SIZE)
            sharpness = _sharpness(picture, result)
            if sharpness is not None and is_inside(result):
                tag = tags[frame.index] if tags else own_tag
                file = scratch / f"{tag}_{frame.index}.jpg"
                PIL.Image.fromarray(result.frame).save(file, quality=98, subsampling=0)
                judged = sharpness, _doubt(result, segmenter), _look(picture, result)
                yield Candidate(tag, frame.index, frame.time, file, *judged)
    except CutOffError as error:
        log.warning("%s; its frames up to there are used", error)


def _sharpness(picture: Image, result: Result) -> float | None:
    """Fine detail over coarse, away from the scope's own sharp rim. None if the frame is blank."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    inside = cv2.erode(result.scope.cleared(np.ones(JUDGED_SIZE, np.uint8)), np.ones((15, 15))) > 0
    if (
        not inside.any()
        or grey[inside].mean() < MIN_BRIGHTNESS
        or grey[inside].std() < MIN_CONTRAST
    ):
        return None
    near, far = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 4))
    return float((grey - near)[inside].std() / ((near - far)[inside].std() + 0.5))


def _doubt(result: Result, segmenter: Segmenter) -> float:
    """About all classes, and about instruments, which are too small to count in that."""
    doubt = 1 - float(result.coarse_confidence.mean())
    if ids := segmenter.description.class_ids("instrument"):
        doubt += float(np.exp(-np.abs(instrument_margin(result.logits, ids))).mean()) * 2
    return doubt


def _look(picture: Image, result: Result) -> Array:
    winners = result.logits == result.logits.max(axis=0)
    planes = [*(2 * picture.transpose(2, 0, 1) / 255), *winners]
    shrunk = [
        cv2.resize(each.astype(np.float32), LOOK_GRID, interpolation=cv2.INTER_AREA)
        for each in planes
    ]
    return np.ravel(shrunk)
