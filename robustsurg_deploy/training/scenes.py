"""Changes to what a frame shows, made to images and labels together."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.arrays import IGNORE, Size
from robustsurg_deploy.palette import INSTRUMENTS
from robustsurg_deploy.training.frames import LabelSpace
from robustsurg_deploy.training.photometric import grey
from robustsurg_deploy.training.randomness import chance, distance_from, smooth_field, uniform
from robustsurg_deploy.training.recipe import Augmentation


class SceneAugmenter:
    def __init__(self, settings: Augmentation, labels: LabelSpace, device: torch.device) -> None:
        self.settings = settings
        names = labels.class_names
        # What lies outside the scope's picture.
        self.border_label = names.index("background") if "background" in names else IGNORE
        is_other_class = torch.tensor([name not in INSTRUMENTS for name in names])
        self.is_instrument = (~(labels.membership() & is_other_class).any(dim=1)).to(device)

    def __call__(self, images: Tensor, labels: Tensor, size: Size) -> tuple[Tensor, Tensor, Tensor]:
        """Images, BxHxW labels, and a Bx1xHxW mask of the scope's picture, all at `size`."""
        settings = self.settings
        images, labels = self._move(images, labels[:, None], size)
        if settings.mix_frames:
            region = (smooth_field(images, 3) > 0.55) & chance(images, settings.mix_frames)
            images, labels = _paste(images, labels, region, shift=2)
        if settings.recolour_instruments:
            chosen = self.is_instrument[labels] & chance(images, settings.recolour_instruments)
            images = torch.lerp(images, _other_finish(images), _feather(chosen))
        if settings.paste_instruments:
            region = self.is_instrument[labels] & chance(images, settings.paste_instruments)
            region &= (grey(images) > 0.01).roll(-1, dims=0)  # not onto the receiver's border
            images, labels = _paste(images, labels, region, shift=1)
        if settings.scope_circle:
            reach = distance_from(images, 0.1, uniform(images, 0.55, 1))
            outside = (reach > uniform(images, 0.9, 1.2)) & chance(images, settings.scope_circle)
            images = images * (1 - _feather(outside))
            labels = labels.masked_fill(outside, self.border_label)
        return images, labels[:, 0], images.amax(dim=1, keepdim=True) > 0.02

    def _move(self, images: Tensor, labels: Tensor, size: Size) -> tuple[Tensor, Tensor]:
        """Zoom, stretch, rotate, flip and shift in one resampling."""
        settings = self.settings
        span = (-uniform(images, math.log(settings.scale[0]), math.log(settings.scale[1]))).exp()
        stretch = (uniform(images, -settings.stretch, settings.stretch) / 2).exp()
        angle = uniform(images, -1, 1) * uniform(images, 0, math.radians(settings.rotation_degrees))
        across, down = span * stretch * (1 - 2 * chance(images, 0.5).float()), span / stretch
        shift = uniform(images, -1, 1, 2) * ((1 - span).abs() + 0.05)
        aspect = size[0] / size[1]
        rows = [
            [across * angle.cos(), -down * angle.sin() * aspect, shift[:, :1]],
            [across * angle.sin() / aspect, down * angle.cos(), shift[:, 1:]],
        ]
        matrix = torch.cat([torch.cat(row, dim=3) for row in rows], dim=2)[:, 0]
        grid = F.affine_grid(matrix, [len(images), 3, *size], align_corners=False)
        moved = F.grid_sample(labels.float() + 1, grid, "nearest", align_corners=False).long() - 1
        moved = moved.masked_fill(moved < 0, self.border_label)
        return F.grid_sample(images, grid, align_corners=False), moved


def _feather(region: Tensor) -> Tensor:
    return F.avg_pool2d(region.float(), 3, stride=1, padding=1, count_include_pad=False)


def _paste(images: Tensor, labels: Tensor, region: Tensor, shift: int) -> tuple[Tensor, Tensor]:
    """Copy each image's `region` onto the image `shift` places later in the batch."""
    region = region.roll(shift, dims=0)
    return (
        torch.lerp(images, images.roll(shift, dims=0), _feather(region)),
        torch.where(region, labels.roll(shift, dims=0), labels),
    )


def _other_finish(images: Tensor) -> Tensor:
    """The same shading in another maker's finish: black to bright metal, tinted, lettered."""
    shading = grey(images) ** uniform(images, 0.6, 1.8) * uniform(images, -1.5, 0.8).exp()
    tint = (uniform(images, -1, 1, 3) * uniform(images, 0, 0.8) ** 2).exp()
    finish = torch.lerp(shading * tint, images, uniform(images, 0, 0.5))
    marks = (smooth_field(images, 56) > 0.58) & (smooth_field(images, 8) > 0.55)
    return torch.where(marks & chance(images, 0.35), uniform(images, 0.5, 1), finish).clamp(0, 1)
