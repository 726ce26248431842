"""Pictures that a model must not score, made from ones that it may. Each takes and gives one picture's tensor."""

import random

import torch
from torch import Tensor
from torch.nn import functional


def one_lung(chest: Tensor) -> Tensor:
    """Stands in for a lateral: a single lung field, with the spine at one side and the chest wall at the other."""
    width = chest.shape[2]
    half = _either_way(chest)[:, :, int(width * random.uniform(0.02, 0.16)) : int(width * random.uniform(0.49, 0.64))]
    margins = [int(width * random.uniform(0, 0.12)) for _ in range(2)]
    return _either_way(_sized_as(chest, functional.pad(half, margins)))


def spoiled(picture: Tensor) -> Tensor:
    """A negative, or a picture that is not upright."""
    return _sized_as(picture, random.choice([1 - picture, picture.rot90(random.randint(1, 3), (1, 2))]))


def misframed(picture: Tensor) -> Tensor:
    """A part of it, or the whole of it small in a wider field, alone or beside its mirror image."""
    _, height, width = picture.shape
    if random.random() < 0.3:
        top, left = (int(side * random.uniform(0, 0.5)) for side in (height, width))
        return _sized_as(picture, picture[:, top : top + height // 2, left : left + width // 2])
    # Repeating the edges lengthens the bones, and darkness closes in from the sides as air does.
    above, below = (int(height * random.uniform(0.35, 0.9)) for _ in range(2))
    side = int(width * random.uniform(0.2, 0.6))
    wider = functional.pad(picture, (side, side, above, below), mode="replicate")
    fade = torch.cat([torch.linspace(0, 0.8, side), torch.ones(width), torch.linspace(0.8, 0, side)])
    wider = wider * fade ** random.uniform(0.5, 3)
    return _sized_as(picture, torch.cat([wider, wider.flip(2)], dim=2) if random.random() < 0.3 else wider)


def _either_way(picture: Tensor) -> Tensor:
    return picture.flip(2) if random.random() < 0.5 else picture


def _sized_as(original: Tensor, picture: Tensor) -> Tensor:
    return functional.interpolate(picture[None], original.shape[1:], mode="bilinear", antialias=True)[0]
