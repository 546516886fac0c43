"""Draw made-up instruments: the real frames show only one hospital's few kinds."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.training.augment.photometric import grey, stained
from robustsurg_deploy.training.augment.randomness import chance, smooth_field, uniform

THINNEST, THICKEST = 0.02, 0.19  # half widths at the tip; half the image's height is 1


def draw_instrument(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """One for each image, reaching in from its edge: colours, Bx1xHxW opacity, and its head."""
    along, across = _axes(images)
    tip_width = uniform(images, math.log(THINNEST), math.log(THICKEST)).exp()
    # It widens towards the camera, and both lengths are then in half widths.
    half_width = tip_width * (1 + uniform(images, 0.1, 1.1) * along.clamp(min=0))
    along, across = along / tip_width, across / half_width

    jaw_length = uniform(images, 2, 7)
    to_hinge = (along / jaw_length).clamp(0, 1)
    gape = chance(images, 0.45) * uniform(images, 0.8, 2.5) * (1 - to_hinge)
    bend = chance(images, 0.4) * uniform(images, -1.5, 1.5) * (1 - to_hinge) ** 2
    thickness = torch.lerp(uniform(images, 0.15, 0.6), torch.ones_like(gape), to_hinge)
    off_centre = ((across - bend).abs() - gape) / thickness  # -1 to 1 across a jaw or the shaft
    depth = torch.minimum((1 - off_centre.abs()) * thickness, along) * half_width
    softness = uniform(images, 2, 6) / images.shape[2]
    opacity = (depth / softness + 0.5).clamp(0, 1)

    surroundings = F.interpolate(
        F.adaptive_avg_pool2d(images, 4), images.shape[-2:], mode="bilinear"
    )
    is_head = along < jaw_length + uniform(images, 0, 4)
    colour = torch.where(is_head, _finish(images, metal=0.8), _finish(images, metal=0.3))
    side = torch.where(gape > 0, off_centre, (across - bend) / thickness).clamp(-1, 1)
    lit = _lit(colour * _markings(images, along, side, is_head), side, surroundings)
    return lit, opacity, along < jaw_length


def _axes(images: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's distance along and across a ray from a random tip."""
    height, width = images.shape[-2:]
    down = torch.linspace(-1, 1, height, device=images.device)[:, None]
    right = torch.linspace(-1, 1, width, device=images.device)
    down = down - uniform(images, -0.7, 0.7)
    right = (right - uniform(images, -0.7, 0.7)) * width / height
    angle = uniform(images, 0, 2 * math.pi)
    return right * angle.cos() + down * angle.sin(), down * angle.cos() - right * angle.sin()


def _finish(images: Tensor, metal: float) -> Tensor:
    """Bx3x1x1: steel with the chance `metal`, else dark insulation; now and then coloured."""
    level = torch.where(
        chance(images, metal), uniform(images, 0.25, 0.85), uniform(images, 0.04, 0.3)
    )
    return level * (uniform(images, -1, 1, 3) * torch.where(chance(images, 0.12), 0.6, 0.07)).exp()


def _markings(images: Tensor, along: Tensor, side: Tensor, is_head: Tensor) -> Tensor:
    """A factor for rings, lettering on the shaft, and slots and joints on the head."""
    phase = along / uniform(images, 3, 14) + uniform(images, 0, 1)
    rings = (phase.frac() < uniform(images, 0.02, 0.15)) & chance(images, 0.35)
    letters = (smooth_field(images, 80) > 0.55) & (side.abs() < 0.45) & (phase.frac() > 0.5)
    slots = (side.abs() < 0.3) & ((along * uniform(images, 0.5, 2)).sin() > 0) & chance(images, 0.6)
    factor = torch.where(rings, uniform(images, -1, 1).exp(), 1)
    factor = torch.where(letters & ~is_head & chance(images, 0.3), 3.5, factor)
    return torch.where(is_head, (1 - 0.7 * slots) * (0.5 + smooth_field(images, 40)), factor)


def _lit(colour: Tensor, side: Tensor, surroundings: Tensor) -> Tensor:
    """Shade a cylinder that the scope lights, that mirrors the tissue, and that blood stains."""
    facing = (1 - side * side).sqrt()
    streak = (1 - ((side - uniform(side, -0.4, 0.4)) / uniform(side, 0.1, 0.6)).abs()).clamp(min=0)
    shine = streak * streak * uniform(side, 0, 1) ** 2 * smooth_field(side, 10)
    light = (2.5 * grey(surroundings)).clamp(0.15, 1.3)
    body = (colour * (0.45 + 0.55 * facing) + shine) * light
    body = torch.lerp(body, 0.7 * surroundings, uniform(side, 0.1, 0.8) * (1.15 - facing))
    stain = (8 * (smooth_field(side, 20) - 0.65)).clamp(0, 0.8) * chance(side, 0.3)
    return stained(body, stain).clamp(0, 1)
