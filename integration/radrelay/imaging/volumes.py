"""Stacks a series, or the frames of one object, into a volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydicom import Dataset

from radrelay.imaging.dicom import text
from radrelay.imaging.pixels import Picture, dicom_picture

Plane = Literal["sagittal", "coronal", "axial"]
_PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")


@dataclass(frozen=True, slots=True)
class Volume:
    slices: tuple[Picture, ...]
    """In order along the slice normal, on one intensity scale."""
    sources: tuple[tuple[str, int], ...]
    """Each slice's SOP instance UID and frame, counted from 0."""
    plane: Plane | None


def volume(datasets: Sequence[Dataset], least_side: int | None = None) -> Volume:
    normal = np.cross(*np.reshape(datasets[0].ImageOrientationPatient, (2, 3)))
    ordered = sorted(datasets, key=lambda dataset: float(normal @ dataset.ImagePositionPatient))
    return Volume(
        tuple(picture for dataset in ordered if (picture := dicom_picture(dataset, least_side))),
        tuple((text(dataset, "SOPInstanceUID"), 0) for dataset in ordered),
        _PLANES[int(np.abs(normal).argmax())],
    )
