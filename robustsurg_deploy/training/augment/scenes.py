"""Changes to what a frame shows, made to images and labels together."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.data import parts
from robustsurg_deploy.support.arrays import IGNORE, Size
from robustsurg_deploy.support.errors import InputError
from robustsurg_deploy.training.augment.gauze import draw_gauze
from robustsurg_deploy.training.augment.instruments import draw_instrument
from robustsurg_deploy.training.augment.photometric import grey, turn_hue
from robustsurg_deploy.training.augment.randomness import (
    chance,
    choose,
    distance_from,
    smooth_field,
    uniform,
)
from robustsurg_deploy.training.label_space import PART_SHIFT, LabelSpace, set_ids
from robustsurg_deploy.training.recipe import Augmentation

DARK = 0.1
Change = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


class SceneAugmenter:
    def __init__(self, settings: Augmentation, labels: LabelSpace, device: torch.device) -> None:
        self.settings = settings
        self.border_label = labels.background
        self.any_instrument = labels.any_instrument
        self.any_tissue = labels.any_tissue
        has_equipment = labels.any_equipment != IGNORE
        self.port_label = labels.any_equipment if has_equipment else labels.any_instrument
        needs_roles = settings.draw_instruments or settings.discolour_tissue or settings.port_wall
        if needs_roles and IGNORE in (self.any_instrument, self.any_tissue):
            raise InputError(
                "augmentation.draw_instruments, discolour_tissue and port_wall need a tissue "
                "class and one with the role instrument; set them to 0"
            )
        may_be_other = (labels.membership() & ~labels.with_role("instrument")).any(dim=1)
        self._is_instrument = (~may_be_other).to(device)

    def is_instrument(self, labels: Tensor) -> Tensor:
        return self._is_instrument[set_ids(labels)]

    def __call__(self, images: Tensor, labels: Tensor, size: Size) -> tuple[Tensor, Tensor, Tensor]:
        """Images, BxHxW labels, and a Bx1xHxW mask of the scope's picture, all at `size`."""
        settings = self.settings
        images, labels = self._move(images, labels[:, None], size)
        if settings.mix_frames:
            self._mix_frames(images, labels)
        if settings.discolour_tissue:
            _change_some(images, labels, settings.discolour_tissue, self._discolour)
        if settings.draw_gauze:
            _change_some(images, labels, settings.draw_gauze, self._lay_gauze)
        if settings.recolour_instruments:
            _change_some(images, labels, settings.recolour_instruments, self._recolour)
        if settings.paste_instruments:
            self._paste_instruments(images, labels)
        if settings.draw_instruments:
            _change_some(images, labels, settings.draw_instruments, self._draw)
        if settings.port_wall:
            _change_some(images, labels, settings.port_wall, self._retreat)
        if settings.blank:
            _change_some(images, labels, settings.blank, self._blank)
        if settings.scope_circle:
            _change_some(images, labels, settings.scope_circle, self._put_in_circle)
        return images, labels[:, 0], images.amax(dim=1, keepdim=True) > 0.02

    def _paste_instruments(self, images: Tensor, labels: Tensor) -> None:
        """Each chosen image gives its instruments to the next."""
        givers = choose(images, self.settings.paste_instruments)
        if not len(givers):
            return
        takers = (givers + 1) % len(images)
        colours, label = images[givers], labels[givers]
        if self.settings.shrink_pasted:
            _change_some(colours, label, self.settings.shrink_pasted, self._recede)
        is_picture = grey(images[takers]) > 0.01
        _paste(images, labels, takers, colours, label, self.is_instrument(label) & is_picture)

    def _mix_frames(self, images: Tensor, labels: Tensor) -> None:
        """Each chosen image gives a part of itself to the next but one."""
        givers = choose(images, self.settings.mix_frames)
        if not len(givers):
            return
        region = smooth_field(images[givers], 3) > 0.55
        _paste(images, labels, (givers + 2) % len(images), images[givers], labels[givers], region)

    def _recede(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Smaller and dimmer, about the instruments' outermost pixel, where they come in."""
        unmoved = torch.eye(2, 3, device=images.device).expand(len(images), 2, 3)
        grid = F.affine_grid(unmoved, list(images.shape), align_corners=False)
        outermost = (grid.norm(dim=3) * self.is_instrument(labels)[:, 0]).flatten(1).argmax(dim=1)
        entry = grid[0].flatten(0, 1)[outermost][:, None, None]
        grid = entry + (grid - entry) / uniform(images, 0.45, 0.8)
        return _resampled(images * uniform(images, 0.55, 1), labels, grid, IGNORE)

    def _discolour(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Strange tissue is still no instrument, though its colour no longer says what it is."""
        is_tissue = (
            ~self.is_instrument(labels) & (set_ids(labels) != IGNORE) & (grey(images) > 0.02)
        )
        strength = (5 * (smooth_field(images, 4) - uniform(images, 0.1, 0.5))).clamp(0, 1)
        strength = strength * is_tissue
        turned = turn_hue(images, uniform(images, -1, 1)).clamp(0, 1)
        faded = torch.lerp(turned, grey(turned), uniform(images, 0, 0.85))
        strange = faded ** uniform(images, -0.7, 0.4).exp()
        return _cover(images, labels, strange, strength, self.any_tissue)

    def _lay_gauze(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Under the instruments. Like all that has no name, it gets the border's label."""
        colours, opacity = draw_gauze(images)
        opacity = opacity * ~self.is_instrument(labels) * (grey(images) > 0.03)
        return _cover(images, labels, colours, opacity, self.border_label)

    def _recolour(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        region = _feather(self.is_instrument(labels))
        return torch.lerp(images, _other_finish(images), region), labels

    def _draw(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        colours, opacity, is_head = draw_instrument(images)
        # Unnamed tissue has the border's label too, but not its darkness.
        opacity = opacity * ((set_ids(labels) != self.border_label) | (grey(images) > DARK))
        part = parts.pack(parts.MAX_INSTRUMENTS, -1, is_head.long())
        drawn = self.any_instrument + (part << PART_SHIFT)
        return _cover(images, labels, colours, opacity, drawn)

    def _retreat(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Pull the scope back into its trocar."""
        beyond = distance_from(images, 0.9, 0.7) - uniform(images, 0.3, 1.2)
        opacity = (beyond / uniform(images, 0.02, 0.15) + 0.5).clamp(0, 1)
        rings = (beyond * uniform(images, 3, 40)).sin() * uniform(images, 0, 0.4) ** 2
        mottle = (smooth_field(images, 14) - 0.5) * smooth_field(images, 4) * uniform(images, 0, 1)
        level = uniform(images, 0.35, 1.2) + 0.5 * (smooth_field(images, 3) - 0.5) + rings + mottle
        mirrored = images.mean(dim=(2, 3), keepdim=True)
        tint = (mirrored / grey(mirrored).clamp(min=DARK)) ** (uniform(images, 0, 0.8) ** 2)
        wall = (level * tint * uniform(images, 0.95, 1.05, 3)).clamp(0, 1)
        return _cover(images, labels, wall, opacity, self.port_label)

    def _put_in_circle(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        reach = distance_from(images, 0.1, uniform(images, 0.55, 1))
        outside = reach > uniform(images, 0.9, 1.2)
        return images * (1 - _feather(outside)), labels.masked_fill(outside, self.border_label)

    def _blank(self, images: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        colour = torch.where(chance(images, 0.7), uniform(images, 0, 1), uniform(images, 0, 1, 3))
        flat = (1.3 * colour**2 - 0.1).clamp(0, 1).expand_as(images)
        return flat, torch.full_like(labels, self.border_label)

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
        return _resampled(images, labels, grid, self.border_label)


def _resampled(images: Tensor, labels: Tensor, grid: Tensor, outside: int) -> tuple[Tensor, Tensor]:
    """A float cannot hold a whole label, so labels are looked up by their pixels' numbers."""
    count, _, height, width = labels.shape
    numbers = torch.arange(1, height * width + 1, device=labels.device, dtype=torch.float)
    numbers = numbers.view(1, 1, height, width).expand(count, -1, -1, -1)
    sources = F.grid_sample(numbers, grid, "nearest", align_corners=False).long() - 1
    moved = labels.flatten(1).gather(1, sources.clamp(min=0).flatten(1)).view_as(sources)
    return F.grid_sample(images, grid, align_corners=False), moved.masked_fill(sources < 0, outside)


def _change_some(images: Tensor, labels: Tensor, probability: float, change: Change) -> None:
    """In place, and at no cost for the images that are not chosen."""
    chosen = choose(images, probability)
    if len(chosen):
        images[chosen], labels[chosen] = change(images[chosen], labels[chosen])


def _cover(
    images: Tensor, labels: Tensor, colours: Tensor, opacity: Tensor, label: Tensor | int
) -> tuple[Tensor, Tensor]:
    return torch.lerp(images, colours, opacity), torch.where(opacity > 0.5, label, labels)


def _feather(region: Tensor) -> Tensor:
    """The 3x3 mean; by slices, since pooling one channel is slow on a CPU."""
    padded = F.pad(region.float(), (1, 1, 1, 1), mode="replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _paste(
    images: Tensor, labels: Tensor, takers: Tensor, colours: Tensor, label: Tensor, region: Tensor
) -> None:
    """In place, onto the images whose indices are `takers`."""
    images[takers] = torch.lerp(images[takers], colours, _feather(region))
    labels[takers] = torch.where(region, label, labels[takers])


def _other_finish(images: Tensor) -> Tensor:
    """The same shading in another maker's finish: black to bright metal, tinted, lettered."""
    shading = grey(images) ** uniform(images, 0.6, 1.8) * uniform(images, -1.5, 0.8).exp()
    tint = (uniform(images, -1, 1, 3) * uniform(images, 0, 0.8) ** 2).exp()
    finish = torch.lerp(shading * tint, images, uniform(images, 0, 0.5))
    marks = (smooth_field(images, 56) > 0.58) & (smooth_field(images, 8) > 0.55)
    return torch.where(marks & chance(images, 0.35), uniform(images, 0.5, 1), finish).clamp(0, 1)
