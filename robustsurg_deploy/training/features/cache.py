"""A backbone's tokens on disk, one file a picture, named by the picture's hash."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from robustsurg_deploy.description.model import ModelDescription
from robustsurg_deploy.support.files import replacing
from robustsurg_deploy.training.features.extraction import Extractor, build_extractor


class Entry(NamedTuple):
    """Of one picture, or with a leading axis of a batch."""

    picture: Tensor  # HxWx3 bytes
    levels: Tensor  # hxwxC signed bytes
    step: Tensor  # C: what one level is worth in each channel

    def images(self) -> Tensor:
        """Bx3xHxW in 0..1."""
        return self.picture.permute(0, 3, 1, 2) / 255

    def tokens(self) -> Tensor:
        """BxCxhxw."""
        return (self.levels * self.step[:, None, None]).permute(0, 3, 1, 2)


def read_entry(path: Path) -> Entry:
    return Entry(**safetensors.torch.load_file(path))


class FeatureCache:
    """Runs may share a folder, and a run that was killed keeps what it had computed."""

    def __init__(self, folder: Path, description: ModelDescription, device: torch.device) -> None:
        self._folder = folder / description.architecture.backbone
        self._description = description
        self._device = device
        self._extract: Extractor | None = None

    def add(self, picture: Tensor) -> Path:
        """The file that holds the entry for these HxWx3 bytes."""
        picture = picture.cpu().contiguous()
        key = hashlib.blake2b(picture.numpy().tobytes(), digest_size=16).hexdigest()
        path = self._folder / f"{key}.safetensors"
        if not path.exists():
            with replacing(path) as scratch:
                safetensors.torch.save_file(self._compute(picture)._asdict(), scratch)
        return path

    def _compute(self, picture: Tensor) -> Entry:
        if self._extract is None:
            with torch.random.fork_rng():  # so that a hit and a miss leave the same draws
                self._extract = build_extractor(self._description, self._device)
        tokens = self._extract(picture)
        step = tokens.abs().amax(dim=(0, 1)).clamp(min=1e-6) / 127
        return Entry(picture, (tokens / step).round().to(torch.int8).contiguous(), step)
