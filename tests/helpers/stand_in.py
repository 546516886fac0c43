"""A model that takes no time, for tests of what happens to a run's files."""

import contextlib
from pathlib import Path
from unittest import mock

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import BackendInfo, NetworkOutputs
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import role_by_name
from robustsurg_deploy.jobs.archive import load_once
from robustsurg_deploy.runtime import segmenter
from robustsurg_deploy.sharing.stills import Sightings
from robustsurg_deploy.support.cores import Cores

CLASSES = ("background", "liver", "fat", "hook")


class StandIn:
    """It calls red liver, and green fat."""

    info = BackendInfo("openvino", "0", "nothing", "fp32")
    description = ModelDescription(
        name="stand-in",
        classes=describe_classes(CLASSES, [role_by_name(name) for name in CLASSES]),
        input_size=(32, 32),
        architecture=SegmentationArchitecture(),
        framing=False,
    )

    def infer(self, images, overlap=False):
        coarse = cv2.resize(images[0], (8, 8), interpolation=cv2.INTER_AREA)
        logits = np.zeros((1, len(CLASSES), 8, 8), np.float32)
        logits[0, 1:3] = coarse.transpose(2, 0, 1)[:2] / 16
        return NetworkOutputs(logits=logits, statistics=np.zeros((1, 1)))


@contextlib.contextmanager
def standing_in(folder):
    """Any model's name loads it, with a hash of its own. One thread runs, and seeks no text."""

    def locate(model, backend):
        if Path(model).exists():
            return Path(model)
        path = folder / Path(model).name
        path.write_text(path.name)
        return path

    load_once.cache_clear()
    with (
        mock.patch.object(segmenter, "locate", locate),
        mock.patch.object(segmenter, "load_backend", lambda *_: StandIn()),
        mock.patch.object(Sightings, "look_at"),
        mock.patch.object(Cores, "overlap", False),
    ):
        try:
            yield
        finally:
            load_once.cache_clear()
