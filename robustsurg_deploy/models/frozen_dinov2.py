"""The encoder of `large`: a DINOv2 that never trains, and a small neck that does."""

import safetensors.torch
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from robustsurg_deploy.models.backbones import StageParts
from robustsurg_deploy.models.dife import Trace
from robustsurg_deploy.models.dinov2 import build_transformer, fix_size, in_whole_patches
from robustsurg_deploy.models.encoder import Stage
from robustsurg_deploy.models.heads import conv_block
from robustsurg_deploy.support.arrays import Size
from robustsurg_deploy.weights.backbones import PUBLISHED, backbone_file

LAYERS = (5, 8, 11)
BACKBONE_PREFIX = "encoder.backbone."  # of the weights that a checkpoint leaves out
DROPOUT = 0.15  # of the tokens' channels; a cached frame is seen many times


class FrozenDinov2(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        weights = safetensors.torch.load_file(backbone_file(name))
        self.transformer = build_transformer(PUBLISHED[name].width, weights, drop_path=0)
        self.requires_grad_(False).eval()

    def fix_size(self, size: Size) -> None:
        fix_size(self.transformer, size)

    def forward(self, images: Tensor) -> Tensor:
        """Normalised Bx3xHxW to the tokens of three layers, Bx3Cx(H/14)x(W/14)."""
        size = in_whole_patches((images.shape[2], images.shape[3]))
        if images.shape[2:] != size:  # padding would shift the tokens against the picture
            images = F.interpolate(images, size, mode="bilinear")
        layers = self.transformer.forward_intermediates(
            images, indices=list(LAYERS), norm=True, intermediates_only=True
        )
        return torch.cat(layers, dim=1)


def _unfolded(inputs: int, outputs: int, factor: int) -> nn.Sequential:
    """Each token draws the `factor` x `factor` cells of its own patch."""
    return nn.Sequential(conv_block(inputs, outputs * factor**2), nn.PixelShuffle(factor))


class FrozenDinov2Encoder(nn.Module):
    """Gives a pyramid of four levels, then two of the backbone's layers for whole-picture votes.

    Training reads the tokens from a cache, so the backbone is only loaded on request.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._width = PUBLISHED[name].width
        self.backbone: FrozenDinov2 | None = None
        self.neck = _Neck(len(LAYERS) * self._width)
        self.channels = [*self.neck.channels, self._width, self._width]

    def load_backbone(self) -> None:
        self.backbone = FrozenDinov2(self._name)

    def fix_size(self, size: Size) -> None:
        assert self.backbone is not None
        self.backbone.fix_size(size)

    def forward(
        self, images: Tensor, tokens: Tensor | None = None
    ) -> tuple[list[Tensor], dict[str, Trace]]:
        if tokens is None:
            assert self.backbone is not None
            tokens = self.backbone(images)
        pyramid, trace = self.neck(images, tokens)
        return [*pyramid, *tokens.split(self._width, dim=1)[-2:]], {"stem": trace}


class _Neck(nn.Module):
    """Levels of 4, 2, 1 and a half cells a token. The finest also sees the picture, for edges."""

    channels = (32, 64, 256, 160)

    def __init__(self, inputs: int) -> None:
        super().__init__()
        finest, fine, middle, coarse = self.channels
        self.dropout = nn.Dropout2d(DROPOUT)
        self.middle = conv_block(inputs, middle)
        self.fine = _unfolded(middle, fine, 2)
        self.finest = _unfolded(middle, finest // 2, 4)
        stem = nn.Conv2d(3, finest // 2, 3, stride=2, padding=1, bias=False)
        self.stem = Stage(StageParts(stem, finest // 2, tail=[nn.ReLU()]), "affine")
        self.edges = conv_block(finest // 2, finest // 2, 3)
        self.coarse = conv_block(middle, coarse, 3, stride=2)
        # An instrument's shaft must see as far as its head.
        self.context = nn.ModuleList(conv_block(coarse, coarse, 3, rate) for rate in (1, 2, 3))

    def forward(self, images: Tensor, tokens: Tensor) -> tuple[list[Tensor], Trace]:
        middle = self.middle(self.dropout(tokens))
        coarse = self.coarse(middle)
        for block in self.context:
            coarse = coarse + block(coarse)
        height, width = tokens.shape[-2:]
        picture = F.interpolate(images, (8 * height, 8 * width), mode="bilinear")
        stem, trace = self.stem(picture)
        finest = torch.cat([self.finest(middle), self.edges(stem)], dim=1)
        return [finest, self.fine(middle), middle, coarse], trace
