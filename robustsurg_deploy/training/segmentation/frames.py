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

from robustsurg_deploy.data.datasets import Sample
from robustsurg_deploy.data.parts import kind_of
from robustsurg_deploy.scope.finding import find_scope
from robustsurg_deploy.scope.geometry import Box, Scope
from robustsurg_deploy.scope.inputs import model_input
from robustsurg_deploy.support.arrays import IGNORE, Array, Image, Mask, Size
from robustsurg_deploy.support.pictures import read_image
from robustsurg_deploy.training.label_space import FRAME_SHIFT, PART_SHIFT
from robustsurg_deploy.training.segmentation.sources import Source

MAX_BYTES_IN_MEMORY = 5 << 30


def resize(images: Tensor, size: Size, antialias: bool = False) -> Tensor:
    if images.shape[-2:] == size:
        return images
    return F.interpolate(images.float(), size, mode="bilinear", antialias=antialias)


class FrameStore:
    """Small sets live on the training device. Of large ones only the labels are kept, packed."""

    def __init__(
        self, sources: Sequence[Source], size: Size, framing: bool, device: torch.device
    ) -> None:
        self.sources, self.size, self.device = sources, size, device
        self.items = [(source, sample) for source in sources for sample in source.samples]
        shape = (len(self.items), 5, *size)  # red, green, blue, set of classes, part
        planes = np.empty(shape, np.uint8) if np.prod(shape) < MAX_BYTES_IN_MEMORY else None
        self._packed: dict[int, tuple[Scope, bytes]] = {}

        def load(index: int, item: tuple[Source, Sample]) -> Mask:
            image, mask = item[0].read(item[1])
            scope = find_scope(image) if framing else Scope(Box.whole(image))
            resized: Mask = cv2.resize(
                scope.box.crop(mask), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT
            )
            labels = np.array(np.divmod(resized.astype(np.uint16), 1 << PART_SHIFT)[::-1], np.uint8)
            if planes is None:
                self._packed[index] = scope, zlib.compress(labels.tobytes(), 1)
            else:
                planes[index] = self._joined(image, scope, labels)
            return np.array([np.bincount(each.ravel(), minlength=256) > 0 for each in labels])

        with ThreadPoolExecutor() as pool:
            present = np.array(list(pool.map(load, range(len(self.items)), self.items)))
        self.has_label, self._has_part = present[:, 0], present[:, 1]
        self._planes = None if planes is None else torch.from_numpy(planes).to(device)

    def __len__(self) -> int:
        return len(self.items)

    def _joined(self, image: Image, scope: Scope, labels: Mask) -> Array:
        return np.vstack([model_input(image, scope, self.size).transpose(2, 0, 1), labels])

    def _unpacked(self, index: int) -> Array:
        scope, packed = self._packed[index]
        labels = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(2, *self.size)
        return self._joined(read_image(self.items[index][1].image), scope, labels)

    def batch(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Bx3xHxW images in 0..1 and BxHxW labels."""
        if self._planes is None:
            with ThreadPoolExecutor() as pool:
                read = np.stack(list(pool.map(self._unpacked, indices.tolist())))
            planes = torch.from_numpy(read).to(self.device)
        else:
            planes = self._planes[indices.to(self.device)]
        place = torch.arange(len(planes), device=self.device)[:, None, None] << FRAME_SHIFT
        return planes[:, :3] / 255, planes[:, 3] + (planes[:, 4].long() << PART_SHIFT) + place

    def frames_by_kind(self, kinds: int) -> Tensor:
        """How many frames show each kind of instrument."""
        shown = (self._has_part[:, kind_of(np.arange(256)) == kind + 1] for kind in range(kinds))
        return torch.tensor([each.any(axis=1).sum() for each in shown])

    def relabel(self, indices: Tensor, labels: Tensor) -> None:
        if self._planes is not None:
            self._planes[indices.to(self.device), 3] = labels.to(self._planes)
            return
        for index, sets in zip(indices.tolist(), labels.byte().cpu().numpy(), strict=True):
            scope, packed = self._packed[index]
            parts = zlib.decompress(packed)[sets.size :]
            self._packed[index] = scope, zlib.compress(sets.tobytes() + parts, 1)

    def sampling_weights(self, balance_videos: float, balance_classes: float) -> Tensor:
        weights = []
        for source in self.sources:
            has_label = self.has_label[[owner is source for owner, _ in self.items], :IGNORE]
            videos = [sample.video for sample in source.samples]
            lengths = Counter(videos)
            video_length = np.array([lengths[video] for video in videos], float)
            # The floor keeps a class seen in three frames from taking over the batches.
            rarest = np.where(has_label, has_label.mean(axis=0), 1).min(axis=1).clip(min=0.15)
            weight = video_length**-balance_videos * rarest**-balance_classes
            weights.append(source.share * weight / weight.sum())
        return torch.from_numpy(np.concatenate(weights)).to(self.device, torch.float32)
