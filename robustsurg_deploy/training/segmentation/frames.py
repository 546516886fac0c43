"""Labelled frames, framed and resized once, ready to be drawn in batches."""

import zlib
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.data.parts import kind_of
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Size
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.label_space import FRAME_SHIFT, PART_SHIFT
from robustsurg_deploy.training.sampling import TrainingFrames
from robustsurg_deploy.training.segmentation.sources import Source

MAX_BYTES_IN_MEMORY = 5 << 30
PLANES = 5  # red, green, blue, set of classes, part
SETS_PLANE = 3
PARTS_PLANE = 4
RAREST_SHARE = 0.15  # keeps a class seen in three frames from taking over the batches


def resize(images: Tensor, size: Size, antialias: bool = False) -> Tensor:
    if images.shape[-2:] == size:
        return images
    return F.interpolate(images.float(), size, mode="bilinear", antialias=antialias)


def images_and_labels(planes: Tensor) -> tuple[Tensor, Tensor]:
    """Bx5xHxW bytes to Bx3xHxW images in 0..1 and BxHxW labels."""
    places = torch.arange(len(planes), device=planes.device)[:, None, None]
    parts = planes[:, PARTS_PLANE].long()
    labels = planes[:, SETS_PLANE] + (parts << PART_SHIFT) + (places << FRAME_SHIFT)
    return planes[:, :3] / 255, labels


class FrameStore(TrainingFrames):
    """Each item is a frame's 5xHxW planes. Of large sets only the labels stay in memory."""

    def __init__(
        self,
        sources: Sequence[Source],
        size: Size,
        framing: bool,
        balance_videos: float = 0,
        balance_classes: float = 0,
    ) -> None:
        self.size = size
        self.samples = [sample for source in sources for sample in source.samples]
        counts = [len(source.samples) for source in sources]
        self.source_indices = np.repeat(np.arange(len(sources)), counts)
        shape = (len(self.samples), PLANES, *size)
        self.is_in_memory = np.prod(shape).item() < MAX_BYTES_IN_MEMORY
        self._planes = torch.empty(shape, dtype=torch.uint8) if self.is_in_memory else None
        self._packed: dict[int, bytes] = {}  # the two planes of labels, compressed
        self.scopes: dict[int, Scope] = {}
        self.has_label = np.zeros((len(self.samples), 256), bool)
        self._has_part = np.zeros_like(self.has_label)

        def load(index: int) -> None:
            image, labels = sources[self.source_indices[index]].read(self.samples[index])
            scope = find_scope(image) if framing else Scope(Box.whole(image))
            self._keep(index, image, scope, labels)

        with ThreadPoolExecutor() as pool:
            list(pool.map(load, range(len(self.samples))))
        by_source = [
            source.share * self._weights_within(index, balance_videos, balance_classes)
            for index, source in enumerate(sources)
        ]
        self.weights = torch.from_numpy(np.concatenate(by_source)).float()

    def _keep(self, index: int, image: Image, scope: Scope, labels: Array) -> None:
        self.scopes[index] = scope
        cropped = scope.box.crop(labels)
        resized = cv2.resize(cropped, self.size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        parts, sets = np.divmod(resized.astype(np.uint16), 1 << PART_SHIFT)
        self.has_label[index] = np.bincount(sets.ravel(), minlength=256) > 0
        self._has_part[index] = np.bincount(parts.ravel(), minlength=256) > 0
        label_planes = np.array([sets, parts], np.uint8)
        if self._planes is None:
            self._packed[index] = zlib.compress(label_planes.tobytes(), 1)
        else:
            self._planes[index] = self._joined(image, scope, label_planes)

    def _joined(self, image: Image, scope: Scope, label_planes: Array) -> Tensor:
        picture = model_input(image, scope, self.size).transpose(2, 0, 1)
        return torch.from_numpy(np.vstack([picture, label_planes]))

    def _weights_within(self, source: int, balance_videos: float, balance_classes: float) -> Array:
        (members,) = np.nonzero(self.source_indices == source)
        videos = [self.samples[index].video for index in members]
        lengths = Counter(videos)
        video_length = np.array([lengths[video] for video in videos], float)
        has_label = self.has_label[members, :IGNORE]
        rarest = np.where(has_label, has_label.mean(axis=0), 1).min(axis=1).clip(min=RAREST_SHARE)
        weights = video_length**-balance_videos * rarest**-balance_classes
        return weights / weights.sum()

    def __getitem__(self, index: int) -> Tensor:
        if self._planes is not None:
            return self._planes[index]
        unpacked = zlib.decompress(self._packed[index])
        label_planes = np.frombuffer(unpacked, np.uint8).reshape(2, *self.size)
        return self._joined(read_image(self.samples[index].image), self.scopes[index], label_planes)

    def batch(self, indices: Tensor, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
        """Images and labels, for the passes that are no training steps."""
        planes = torch.stack([self[index] for index in indices.tolist()])
        return images_and_labels(planes.to(device))

    def frames_by_kind(self, kinds: int) -> Tensor:
        """How many frames show each kind of instrument."""
        kind_of_part = kind_of(np.arange(256)) - 1
        shown = [self._has_part[:, kind_of_part == kind].any(axis=1) for kind in range(kinds)]
        return torch.tensor(np.sum(shown, axis=1))

    def relabel(self, indices: Tensor, sets: Tensor) -> None:
        sets = sets.byte().cpu()
        if self._planes is not None:
            self._planes[indices, SETS_PLANE] = sets
            return
        for index, plane in zip(indices.tolist(), sets.numpy(), strict=True):
            parts = zlib.decompress(self._packed[index])[plane.size :]
            self._packed[index] = zlib.compress(plane.tobytes() + parts, 1)
