"""ConDiSR's two restyled views. Images are Bx3xHxW in 0..1."""

import torch
from torch import Tensor

from robustsurg_deploy.training.augment.randomness import uniform

CURVE_POINTS = 128
FOURIER_HALF_SIDE = (0.05, 0.15)  # of the image's side


def bezier_view(images: Tensor, controls: Tensor | None = None) -> Tensor:
    """Map intensities along a cubic from (0, 0) to (1, 1), which always rises.

    `controls` is Bx2x2: the x, then the y, of the two inner points; random by default.
    """
    controls = torch.rand(len(images), 2, 2, device=images.device) if controls is None else controls
    t = torch.linspace(0, 1, CURVE_POINTS, device=images.device)
    curve = controls @ torch.stack([3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t)]) + t**3
    xs, ys, values = curve[:, 0].contiguous(), curve[:, 1], images.flatten(1).contiguous()
    upper = torch.searchsorted(xs, values).clamp(1, CURVE_POINTS - 1)
    x0, x1, y0, y1 = (axis.gather(1, upper - back) for axis in (xs, ys) for back in (1, 0))
    return torch.lerp(y0, y1, (values - x0) / (x1 - x0).clamp(min=1e-9)).view(images.shape)


def fourier_view(images: Tensor, donors: Tensor) -> Tensor:
    """Each image's phase, with its donor's amplitudes at low frequencies."""
    height, width = images.shape[-2:]
    rows = torch.fft.fftfreq(height, device=images.device).abs()[:, None]
    columns = torch.fft.rfftfreq(width, device=images.device)
    is_low = torch.maximum(rows, columns) <= uniform(images, *FOURIER_HALF_SIDE)
    spectrum = torch.fft.rfft2(images)
    amplitude = torch.where(is_low, torch.fft.rfft2(donors).abs(), spectrum.abs())
    return torch.fft.irfft2(torch.polar(amplitude, spectrum.angle()), (height, width)).clamp(0, 1)


def three_views(images: Tensor) -> Tensor:
    """3B images: the batch, its Bezier view, and its Fourier view."""
    return torch.cat([images, bezier_view(images), fourier_view(images, images.roll(1, dims=0))])
