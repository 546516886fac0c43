"""From loaded frames to what the network sees in a step."""

from dataclasses import dataclass

import torch
from torch import Tensor

from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.training.augment.photometric import change_appearance
from robustsurg_deploy.training.augment.scenes import SceneAugmenter
from robustsurg_deploy.training.label_space import LabelSpace
from robustsurg_deploy.training.recipe import Augmentation
from robustsurg_deploy.training.segmentation import origins
from robustsurg_deploy.training.segmentation.frames import images_and_labels, resize
from robustsurg_deploy.training.segmentation.lessons import Lesson


@dataclass(frozen=True)
class Batch:
    images: Tensor  # Bx3xhxw in 0..1, at the network's size
    labels: Tensor  # BxHxW, at the canvas's size
    scenes: Tensor  # Bx3xHxW: the images before their appearance was spoilt
    tokens: Tensor | None = None  # a frozen backbone's answer to the images
    lessons: Lesson | None = None  # of the frames as they were loaded
    origins: Tensor | None = None  # BxHxW: where in those each label came from


class BatchAugmenter:
    """Scenes are composed on a canvas, which is the largest size that any network reads."""

    def __init__(
        self, settings: Augmentation, labels: LabelSpace, canvas: Size, device: torch.device
    ) -> None:
        self._settings = settings
        self._canvas = canvas
        self._compose = SceneAugmenter(settings, labels, device)

    def __call__(self, planes: Tensor, size: Size, lessons: Lesson | None = None) -> Batch:
        if self._settings.small_steps and _shared_draw(planes.device) < self._settings.small_steps:
            size = self._settings.small_size
        frames, labels = images_and_labels(planes)
        if lessons:
            labels = origins.marked(labels)
        scenes, labels, inside = self._compose(frames, labels, self._canvas)
        inside = resize(inside, size) > 0.5
        images = change_appearance(resize(scenes, size, antialias=True), inside, self._settings)
        if not lessons:
            return Batch(images, labels, scenes)
        labels, came_from = origins.unmarked(labels)
        return Batch(images, labels, scenes, lessons=lessons, origins=came_from)


def _shared_draw(device: torch.device) -> float:
    """One random number for all processes. A small step saves no time if another's is large."""
    draw = torch.rand(()).to(device)
    if torch.distributed.is_initialized():
        torch.distributed.broadcast(draw, src=0)
    return draw.item()
