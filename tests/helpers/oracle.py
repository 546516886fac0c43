"""A segmenter whose network knows the truth, to test what comes after the network."""

import cv2
import numpy as np

from robustsurg_deploy.backends.protocol import NetworkOutputs
from robustsurg_deploy.description.architecture import SegmentationArchitecture
from robustsurg_deploy.description.classes import describe_classes
from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.description.vocabulary import role_by_name
from robustsurg_deploy.runtime.model import Model
from robustsurg_deploy.runtime.session import Session
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.video.frame import RgbFrame
from robustsurg_deploy.video.phantom import CLASSES


class Oracle:
    """Call it with each frame and its mask of the phantom's classes."""

    def __init__(self, smooth=True):
        self.description = ModelDescription(
            name="oracle",
            classes=describe_classes(CLASSES, [role_by_name(name) for name in CLASSES]),
            input_size=(224, 320),
            architecture=SegmentationArchitecture(),
        )
        self._session, self._count = Session(Model(self), True, smooth), 0

    def infer(self, images, overlap=False):
        planes = [(self._mask == index).astype(np.float32) for index in range(len(CLASSES))]
        shares = [cv2.resize(plane, (80, 56), interpolation=cv2.INTER_AREA) for plane in planes]
        return NetworkOutputs(logits=8 * np.array([shares]), statistics=np.zeros((1, 1)))

    def __call__(self, image, mask, time=0, period=0.04):
        self._mask, self._count = find_scope(image).box.crop(mask), self._count + 1
        return self._session.take(
            RgbFrame(index=self._count - 1, time=time, duration=period, pixels=image)
        )
