"""Labelled frames, framed and resized once, ready to be drawn in batches."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.arrays import IGNORE, Mask, Size
from robustsurg_deploy.data.datasets import Sample
from robustsurg_deploy.data.parts import kind_of
from robustsurg_deploy.framing import model_input
from robustsurg_deploy.scope import Box, Scope, find_scope
from robustsurg_deploy.training.label_space import FRAME_SHIFT, PART_SHIFT
from robustsurg_deploy.training.segmentation.sources import Source

MAX_BYTES_IN_MEMORY = 4 << 30


def resize(images: Tensor, size: Size, antialias: bool = False) -> Tensor:
    if images.shape[-2:] == size:
        return images
    return F.interpolate(images.float(), size, mode="bilinear", antialias=antialias)


class FrameStore:
    """Small sets live on the training device; large ones in a temporary file."""

    def __init__(
        self, sources: Sequence[Source], size: Size, framing: bool, device: torch.device
    ) -> None:
        self.sources, self.device = sources, device
        self.items = [(source, sample) for source in sources for sample in source.samples]
        shape = (len(self.items), 5, *size)  # red, green, blue, set of classes, part
        is_small = np.prod(shape) < MAX_BYTES_IN_MEMORY
        if is_small:
            planes = np.empty(shape, np.uint8)
        else:
            with tempfile.TemporaryFile() as file:
                planes = np.memmap(file, np.uint8, "w+", shape=shape)

        def load(index: int, item: tuple[Source, Sample]) -> Mask:
            image, mask = item[0].read(item[1])
            scope = find_scope(image) if framing else Scope(Box.whole(image))
            planes[index, :3] = model_input(image, scope, size).transpose(2, 0, 1)
            resized: Mask = cv2.resize(
                scope.box.crop(mask), size[::-1], interpolation=cv2.INTER_NEAREST_EXACT
            )
            planes[index, 3:] = np.divmod(resized.astype(np.uint16), 1 << PART_SHIFT)[::-1]
            return np.bincount(planes[index, 3].ravel(), minlength=256) > 0

        with ThreadPoolExecutor() as pool:
            self.has_label: Mask = np.array(
                list(pool.map(load, range(len(self.items)), self.items))
            )
        self._planes = torch.from_numpy(planes).to(device if is_small else "cpu")

    def __len__(self) -> int:
        return len(self.items)

    def batch(self, indices: Tensor) -> tuple[Tensor, Tensor]:
        """Bx3xHxW images in 0..1 and BxHxW labels."""
        planes = self._planes[indices.to(self._planes.device)].to(self.device)
        place = torch.arange(len(planes), device=self.device)[:, None, None] << FRAME_SHIFT
        return planes[:, :3] / 255, planes[:, 3] + (planes[:, 4].long() << PART_SHIFT) + place

    def frames_by_kind(self, kinds: int) -> Tensor:
        """How many frames show each kind of instrument."""
        shown = kind_of(self._planes[:, 4, ::4, ::4]).flatten(1)
        return torch.stack([(shown == kind + 1).any(dim=1).sum() for kind in range(kinds)])

    def relabel(self, indices: Tensor, labels: Tensor) -> None:
        self._planes[indices.to(self._planes.device), 3] = labels.to(self._planes)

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
