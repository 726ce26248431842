"""Labelled pictures as tensors, prepared as the service prepares them. The test split is never opened."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from radrelay.imaging.labels import LabelledImage, read_labels
from radrelay.imaging.manifest import Preprocessing
from radrelay.imaging.pixels import Picture, file_picture
from radrelay.imaging.preprocess import prepare

BATCH = 16


def training_images(folder: Path) -> list[LabelledImage]:
    return read_labels(folder, ("train", "val"))


def preprocessing(height: int, width: int, channels: int) -> Preprocessing:
    """Squeezed, as a crop would lose the costophrenic angles; stretched, so that bit depth makes no difference."""
    steps = {"trim_margins": True, "fit": "squeeze", "interpolation": "bicubic", "stretch_percent": 0.5}
    return Preprocessing.model_validate(steps | {"height": height, "width": width, "channels": channels})


def tensor_of(pictures: Sequence[Picture], spec: Preprocessing) -> Tensor:
    return torch.from_numpy(np.stack([prepare([picture], spec).tensor for picture in pictures]))


def pixels_of(images: Sequence[LabelledImage], spec: Preprocessing) -> Tensor:
    return torch.cat([tensor_of([file_picture(image.path)], spec) for image in images])


def in_batches(function: Callable[[Tensor], Tensor], pixels: Tensor) -> Tensor:
    with torch.no_grad():
        return torch.cat([function(batch) for batch in pixels.split(BATCH)])
