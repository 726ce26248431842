"""Random changes to a batch of radiographs that leave their labels true. All draw on torch's seeded generator."""

import torch
from torch import Tensor
from torch.nn import functional


def spread(count: int, reach: float) -> Tensor:
    return (torch.rand(count) * 2 - 1) * reach


def reframed(images: Tensor, strength: float = 1) -> Tensor:
    """As another radiographer and another machine might have taken them."""
    count = len(images)
    turn, zoom, stretch = (spread(count, reach * strength) for reach in (0.14, 0.1, 0.05))
    across, down = (zoom + stretch).exp(), (zoom - stretch).exp()
    first = torch.stack([across * turn.cos(), -zoom.exp() * turn.sin(), spread(count, 0.08 * strength)], dim=1)
    second = torch.stack([zoom.exp() * turn.sin(), down * turn.cos(), spread(count, 0.08 * strength)], dim=1)
    grid = functional.affine_grid(torch.stack([first, second], dim=1), list(images.shape), align_corners=False)
    moved = functional.grid_sample(images, grid, mode="bicubic", align_corners=False).clamp(0, 1)
    return moved ** spread(count, 0.4 * strength).exp().view(-1, 1, 1, 1)


def mirrored(images: Tensor) -> Tensor:
    """Half of them."""
    return torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(-1), images)


def local_contrast(images: Tensor) -> Tensor:
    """Weaker or stronger detail. The knee data has been enhanced, and a site's images have not."""
    coarse = functional.interpolate(functional.adaptive_avg_pool2d(images, 12), images.shape[2:], mode="bicubic")
    gain = 0.4 + 0.8 * torch.rand(len(images), 1, 1, 1)
    return (coarse + gain * (images - coarse)).clamp(0, 1)
