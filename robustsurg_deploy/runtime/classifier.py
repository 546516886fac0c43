"""The public way to classify images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from robustsurg_deploy.backends.registry import load_backend
from robustsurg_deploy.scope.inputs import fit_to_input
from robustsurg_deploy.support.arrays import Array, Image
from robustsurg_deploy.support.frame_limits import as_rgb

PICTURE_HEIGHT = 288


@dataclass(frozen=True)
class Classification:
    label: str
    probabilities: Array  # by class id
    activation: Array = field(repr=False)  # hxw: the evidence for the label over the other classes

    def picture(self, image: Image) -> Image:
        """The image, and beside it where the model looked."""
        size = max(1, round(image.shape[1] * PICTURE_HEIGHT / image.shape[0])), PICTURE_HEIGHT
        evidence = self.activation.clip(min=0) / max(self.activation.max(), 1e-6)
        heat = cv2.applyColorMap(
            (255 * cv2.resize(evidence, size)).astype(np.uint8), cv2.COLORMAP_VIRIDIS
        )
        shown = cv2.resize(image, size)
        return np.hstack([shown, cv2.addWeighted(shown, 0.5, heat[..., ::-1], 0.5, 0)])


class Classifier:
    def __init__(self, model: str | Path, backend: str = "auto") -> None:
        self.engine = load_backend(model, backend, "classification")
        self.backend = self.engine.info
        self.description = self.engine.description
        self.classes = list(self.description.class_names)

    def __call__(self, rgb: Image) -> Classification:
        """Classify one HxWx3 uint8 RGB image, resized to the model's input if need be."""
        return self.batch([rgb])[0]

    def batch(self, images: Sequence[Image]) -> list[Classification]:
        if not len(images):
            return []
        pixels = np.stack(
            [fit_to_input(as_rgb(rgb), self.description.input_size) for rgb in images]
        )
        outputs = self.engine.infer(pixels)
        assert outputs.maps is not None
        odds = np.exp(outputs.logits - outputs.logits.max(axis=1, keepdims=True))
        return [
            Classification(self.classes[best], each / each.sum(), maps[best] - maps.mean(axis=0))
            for best, each, maps in zip(odds.argmax(axis=1), odds, outputs.maps, strict=True)
        ]
