"""DINOv2, and an encoder that fine-tunes it."""

import math
from typing import Any

import torch
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from robustsurg_deploy.models.dife import Trace
from robustsurg_deploy.models.pretrained import load_pretrained
from robustsurg_deploy.support.arrays import Size

PATCH = 14
WIDTHS = {"dinov2_small": 384, "dinov2_base": 768}
TIMM_NAMES = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.position_embeddings": "pos_embed",
    "embeddings.": "",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "attention.attention.query": "attn.qkv",
    "layer_scale1.lambda1": "ls1.gamma",
    "layer_scale2.lambda1": "ls2.gamma",
    "layernorm": "norm",
}


def _in_timm_names(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for name, tensor in weights.items():
        if ".query." in name:
            parts = [name.replace("query", part) for part in ("query", "key", "value")]
            tensor = torch.cat([weights[part] for part in parts])
        for theirs, ours in TIMM_NAMES.items():
            name = name.replace(theirs, ours)
        renamed[name] = tensor
    return renamed


def build_transformer(width: int, weights: dict[str, Tensor] | None, drop_path: float) -> Any:
    """A timm transformer; `weights` are named as Meta publishes them on Hugging Face."""
    transformer = VisionTransformer(
        img_size=518,
        patch_size=PATCH,
        embed_dim=width,
        num_heads=width // 64,
        init_values=1e-5,
        num_classes=0,
        dynamic_img_size=True,
        dynamic_img_pad=True,
        drop_path_rate=drop_path,
        weight_init="skip" if weights else "",
    )
    return load_pretrained(transformer, weights and _in_timm_names(weights))


def in_whole_patches(size: Size) -> Size:
    height, width = size
    return math.ceil(height / PATCH) * PATCH, math.ceil(width / PATCH) * PATCH


def fix_size(transformer: Any, size: Size) -> None:
    """Resample the position embedding now: TensorRT has no antialiased cubic resizing."""
    transformer.set_input_size(img_size=in_whole_patches(size))
    transformer.dynamic_img_size = False
    transformer.patch_embed.flatten = True


class Dinov2Encoder(nn.Module):
    """Four depths of the transformer, the first two upsampled to give a pyramid."""

    def __init__(self, backbone: str, weights: dict[str, Tensor] | None) -> None:
        super().__init__()
        width = WIDTHS[backbone]
        self.transformer = build_transformer(width, weights, drop_path=0.1)
        self.finest = nn.ConvTranspose2d(width, 64, 4, stride=4)
        self.fine = nn.ConvTranspose2d(width, 128, 2, stride=2)
        self.channels = [64, 128, width, width]

    def fix_size(self, size: Size) -> None:
        fix_size(self.transformer, size)

    def forward(self, images: Tensor) -> tuple[list[Tensor], dict[str, Trace]]:
        early, middle, late, last = self.transformer.forward_intermediates(
            images, indices=[2, 5, 8, 11], norm=True, intermediates_only=True
        )
        return [self.finest(early), self.fine(middle), late, last], {}
