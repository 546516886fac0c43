"""Changes of appearance, batched with one draw an image. Images are Bx3xHxW in 0..1."""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from robustsurg_deploy.training.augment.captions import add_captions
from robustsurg_deploy.training.augment.randomness import (
    chance,
    choose,
    distance_from,
    smooth_field,
    uniform,
)
from robustsurg_deploy.training.recipe import Augmentation

BLUR_SIGMA = (0.15, 1.3)
BLOOD = (0.25, 0.8, 0.75)  # what a stain takes from red, green and blue


def grey(images: Tensor) -> Tensor:
    return images.mean(dim=1, keepdim=True)


def turn_hue(images: Tensor, radians: Tensor) -> Tensor:
    """Rotate colours around the grey axis."""
    chroma = images - grey(images)
    across = (chroma.roll(1, dims=1) - chroma.roll(-1, dims=1)) / math.sqrt(3)
    return images + (radians.cos() - 1) * chroma + radians.sin() * across


def stained(colours: Tensor, strength: Tensor) -> Tensor:
    return colours * (1 - strength * colours.new_tensor(BLOOD)[:, None, None])


def jitter_colour(images: Tensor, strength: float, hue: float) -> Tensor:
    brightness, contrast, saturation = (uniform(images, 1 - strength, 1 + strength) for _ in "bcs")
    level = grey(images)
    images = torch.lerp(
        level, turn_hue(images, uniform(images, -hue, hue) * 2 * math.pi), saturation
    )
    mean = level.mean(dim=(2, 3), keepdim=True)
    return (brightness * (mean + contrast * (images - mean))).clamp(0, 1)


def blur(images: Tensor, probability: float) -> Tensor:
    sigma = torch.where(chance(images, probability), uniform(images, *BLUR_SIGMA), 0.1)
    taps = torch.arange(-3, 4, device=images.device)
    kernel = (-(taps**2) / (2 * sigma**2)).softmax(dim=-1).repeat_interleave(3, dim=0)
    planes = F.pad(images, (3, 3, 3, 3), mode="replicate").flatten(0, 1)[None]
    for oriented in kernel, kernel.transpose(2, 3):
        planes = F.conv2d(planes, oriented, groups=len(kernel))
    return planes.reshape(images.shape)


def compress(images: Tensor, probability: float) -> Tensor:
    """Coarsely quantise 8x8 cosine blocks, as video codecs do."""
    height, width = images.shape[-2:]
    index = torch.arange(8, device=images.device)
    basis = torch.cos(math.pi * index[:, None] * (index + 0.5) / 8)
    basis = F.normalize(basis, dim=1)
    basis = torch.kron(basis, basis)
    padded = F.pad(images, (0, -width % 8, 0, -height % 8), mode="replicate")
    blocks = F.pixel_unshuffle(padded, 8).unflatten(1, (3, 64))
    step = uniform(images, 0.02, 0.15)[..., None]
    spectrum = (torch.einsum("fp,bcpyx->bcfyx", basis, blocks) / step).round() * step
    blocks = torch.einsum("fp,bcfyx->bcpyx", basis, spectrum).flatten(1, 2)
    coded = F.pixel_shuffle(blocks, 8)[..., :height, :width]
    return torch.where(chance(images, probability), coded, images)


def style_copy(images: Tensor) -> Tensor:
    """The same content in another style, for finding the covariances that carry style."""
    return blur(jitter_colour(images, 0.8, 0.3), 1)


def borrow_colours(images: Tensor, inside: Tensor, probability: float) -> Tensor:
    """Move each picture's colours towards another's, so that a camera's look names no organ."""
    sample, is_counted = images[..., ::4, ::4], inside[..., ::4, ::4]
    weights = is_counted / is_counted.sum(dim=(2, 3), keepdim=True).clamp(min=1)

    def average(values: Tensor) -> Tensor:
        return (values * weights).sum(dim=(2, 3), keepdim=True)

    mean = average(sample)
    spread = average((sample - mean).square()).sqrt() + 0.01
    shift = len(images) // 2  # pasting uses the nearest neighbours
    gain = (spread.roll(shift, dims=0) / spread).clamp(0.5, 2)
    offset = mean.roll(shift, dims=0) - mean * gain

    def borrow(images: Tensor, inside: Tensor, gain: Tensor, offset: Tensor) -> Tensor:
        borrowed = torch.addcmul(offset, images, gain).clamp(0, 1)
        return torch.lerp(images, borrowed, uniform(images, 0.5, 1) * inside)

    return _sometimes(probability, borrow, images, inside, gain, offset)


def _light_unevenly(images: Tensor) -> Tensor:
    falloff = uniform(images, 0, 0.7) * distance_from(images, 0.6) ** 2
    return images * (1.2 * (smooth_field(images, 3) - 0.4) - falloff).exp()


def _overexpose(images: Tensor) -> Tensor:
    """The brightest tissue burns out, as when the scope comes close to it."""
    brightest = grey(images)[..., ::4, ::4].flatten(1).quantile(0.9, dim=1).view(-1, 1, 1, 1)
    lit = images * (uniform(images, 0.7, 1.2) / brightest.clamp(min=0.25)).clamp(min=1)
    spill = (lit.amax(dim=1, keepdim=True) - 1).clamp(min=0)
    return (lit + uniform(images, 0, 0.8) * spill).clamp(max=1)


def _defocus(images: Tensor) -> Tensor:
    """Lose detail, as a fogged lens or a small recording does; in some parts more than others."""
    shrink = uniform(images[:1], 0.15, 0.6).item()
    small = F.interpolate(images, scale_factor=shrink, mode="bilinear", antialias=True)
    soft = F.interpolate(small, images.shape[-2:], mode="bicubic").clamp(0, 1)
    return torch.lerp(images, soft, (smooth_field(images, 3) + uniform(images, 0, 1)).clamp(max=1))


def _add_smoke(images: Tensor, inside: Tensor) -> Tensor:
    density = uniform(images, 0.1, 0.7) * inside * (0.3 + 0.7 * smooth_field(images, 4))
    return torch.lerp(images, uniform(images, 0.45, 0.9) + uniform(images, -0.04, 0.04, 3), density)


def _add_glare(images: Tensor, inside: Tensor) -> Tensor:
    reach = (distance_from(images, 0.9) / uniform(images, 0.03, 0.25)).clamp(max=4)
    return images + inside * (-(reach**2)).exp() * uniform(images, 0.4, 1.5)


def _add_noise(images: Tensor) -> Tensor:
    return images + uniform(images, 0, 0.03) * torch.randn_like(images)


def _sometimes(
    probability: float, change: Callable[..., Tensor], images: Tensor, *more: Tensor
) -> Tensor:
    """Only the chosen images are computed."""
    chosen = choose(images, probability)
    if not len(chosen):
        return images
    return images.index_copy(0, chosen, change(*(each[chosen] for each in (images, *more))))


def change_appearance(images: Tensor, inside: Tensor, settings: Augmentation) -> Tensor:
    """`inside` is Bx1xHxW, False on the black border, which smoke and glare do not reach."""
    if settings.borrow_colours:
        images = borrow_colours(images, inside, settings.borrow_colours)
    images = _sometimes(settings.uneven_light, _light_unevenly, images)
    if settings.white_balance:
        images = images * uniform(images, -settings.white_balance, settings.white_balance, 3).exp()
    if settings.gamma:
        images = images ** uniform(images, -settings.gamma, settings.gamma).exp()
    jittered = jitter_colour(images, settings.jitter, settings.hue)
    images = torch.where(inside, jittered, images + uniform(images, -0.06, 0.1).clamp(min=0))
    if settings.overexposure:
        images = _sometimes(settings.overexposure, _overexpose, images)
    images = _sometimes(settings.smoke, _add_smoke, images, inside)
    images = _sometimes(settings.glare, _add_glare, images, inside).clamp(0, 1)
    images = _sometimes(settings.blur, partial(blur, probability=1), images)
    if settings.defocus:
        images = _sometimes(settings.defocus, _defocus, images)
    if settings.captions:
        images = _sometimes(settings.captions, add_captions, images)
    images = _sometimes(settings.noise, _add_noise, images)
    return _sometimes(settings.compression, partial(compress, probability=1), images).clamp(0, 1)
