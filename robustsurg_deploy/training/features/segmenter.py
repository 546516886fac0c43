"""A Segmenter that takes a frozen backbone's tokens from the cache, so that heads share them."""

from pathlib import Path

import torch
from torch.utils.data import default_collate

from robustsurg_deploy.backends.cpu.torch_eager import TorchBackend
from robustsurg_deploy.backends.model_file import read_description
from robustsurg_deploy.backends.protocol import Backend, NetworkOutputs
from robustsurg_deploy.models.segmentation import SegmentationNetwork
from robustsurg_deploy.runtime.segmenter import Segmenter
from robustsurg_deploy.support.arrays import Image
from robustsurg_deploy.training.features.cache import FeatureCache, read_entry
from robustsurg_deploy.weights import is_checkpoint, resolve_model


def open_segmenter(model: str | Path, features: Path) -> Segmenter:
    """Only a checkpoint with a frozen backbone uses the cache in `features`."""
    path = resolve_model(model, checkpoint=True)
    if is_checkpoint(path) and read_description(path).has_frozen_backbone:
        return _CachedSegmenter(path, features)
    return Segmenter(model)


class _CachedSegmenter(Segmenter):
    def __init__(self, checkpoint: Path, features: Path) -> None:
        self._features = features
        super().__init__(checkpoint)

    def _load_engine(self, model: str | Path, backend: str) -> Backend:
        return _CachedBackend(self.model_path, self._features)


class _CachedBackend(TorchBackend):
    def __init__(self, checkpoint: Path, features: Path) -> None:
        super().__init__(checkpoint)
        self._cache = FeatureCache(features, self.description, torch.device("cpu"))

    @torch.no_grad()
    def infer(self, images: Image, *, overlap: bool = False) -> NetworkOutputs:
        assert isinstance(self._network, SegmentationNetwork)
        with self._lock:
            files = [self._cache.add(torch.tensor(picture)) for picture in images]
            entries = default_collate([read_entry(file) for file in files])
            tensors = self._network.outputs(entries.images(), entries.tokens())
        return NetworkOutputs.from_names({name: each.numpy() for name, each in tensors.items()})
