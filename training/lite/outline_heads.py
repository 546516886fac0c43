"""Turn the box around each instrument's head in m2cai16 into an outline, with SAM 2.1.

python training/lite/outline_heads.py DATA/m2cai16/train runs/heads
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from transformers import Sam2Config, Sam2Model

from robustsurg_deploy.description.model import IMAGENET_MEAN, IMAGENET_STD
from robustsurg_deploy.support.pictures import read_image

MODEL = "facebook/sam2.1-hiera-tiny"
SIDE = 512  # half of what it was trained at: four times quicker, and enough for these frames


def load_model() -> Sam2Model:
    config: Any = Sam2Config.from_pretrained(MODEL)
    config.prompt_encoder_config.image_size = SIDE
    config.vision_config.backbone_feature_sizes = [[SIDE // step] * 2 for step in (4, 8, 16)]
    return Sam2Model.from_pretrained(MODEL, config=config).eval()


@torch.inference_mode()
def outline_heads(data: Path, out: Path) -> None:
    """For each frame, its boxes' logits over the whole frame, and the model's scores of them."""
    model = load_model()
    out.mkdir(parents=True, exist_ok=True)
    for path in sorted((data / "images").iterdir()):
        if (target := out / f"{path.stem}.npz").exists():
            continue
        boxes = np.loadtxt(data / "labels" / f"{path.stem}.txt", ndmin=2)
        corners = np.hstack([boxes[:, 1:3] - boxes[:, 3:] / 2, boxes[:, 1:3] + boxes[:, 3:] / 2])
        pixels = (cv2.resize(read_image(path), (SIDE, SIDE)) / 255 - IMAGENET_MEAN) / IMAGENET_STD
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            answer = model(
                pixel_values=torch.tensor(pixels).float().permute(2, 0, 1)[None],
                input_boxes=torch.tensor(corners * SIDE).float()[None],
                multimask_output=False,
            )
        logits, scores = answer.pred_masks[0, :, 0], answer.iou_scores[0, :, 0]
        np.savez(target, logits=logits.half().numpy(), scores=scores.float().numpy())


if __name__ == "__main__":
    outline_heads(*map(Path, sys.argv[1:]))
