"""Histograms of hue and saturation.

Self-supervised networks are trained to ignore colour, which is often all that tells two kinds apart.
"""

import math

import torch
from torch.nn import functional

from natvocab.vision.features import HUES, SATURATIONS

_GRID = 32


def colour_histograms(pixels: torch.Tensor) -> torch.Tensor:
    """Square roots of each patch's shares, the centre counting most. `pixels` are N, RGB, H, W in 0 to 1."""
    coarse = functional.adaptive_avg_pool2d(pixels, _GRID).flatten(2)
    red, green, blue = coarse.unbind(1)
    hue = torch.atan2(math.sqrt(3) * (green - blue), 2 * red - green - blue) / math.tau
    saturation = 1 - (coarse.amin(1) + 1e-3) / (coarse.amax(1) + 1e-3)

    # A pixel is shared between its two nearest bins, so that a small change of colour is a small change.
    hue_steps = hue[..., None] * HUES - torch.arange(HUES, device=pixels.device)
    in_hue = (1 - ((hue_steps + HUES / 2) % HUES - HUES / 2).abs()).relu()
    level = (saturation * SATURATIONS - 0.5).clamp(0, SATURATIONS - 1)
    in_saturation = (1 - (level[..., None] - torch.arange(SATURATIONS, device=pixels.device)).abs()).relu()

    offsets = torch.linspace(-1, 1, _GRID, device=pixels.device).square()
    weights = torch.softmax(-2 * (offsets[:, None] + offsets).flatten(), 0)
    return (in_hue.mT @ (in_saturation * weights[:, None])).flatten(1).sqrt()
