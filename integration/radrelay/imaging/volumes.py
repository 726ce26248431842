"""Stacks a series, or the frames of one object, into a volume."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.decoders import decoding
from radrelay.imaging.dicom import frame_attributes, frame_count, numbers, text
from radrelay.imaging.frames import Frame, pixel_size, read_frame, square_shape
from radrelay.imaging.greyscale import Window
from radrelay.imaging.pixels import Picture

MAX_SLICES = 1024
MAX_VOXELS = 70_000_000

Plane = Literal["sagittal", "coronal", "axial"]
_PLANES: tuple[Plane, ...] = ("sagittal", "coronal", "axial")
_LEAST_PLANE_COSINE = 0.8
_ORIENTATION_TOLERANCE = 0.01
_SAME_POSITION_MM = 0.01
_GAP_STEPS = 1.5

_Slice = tuple[Dataset, int]


@dataclass(frozen=True, slots=True)
class Volume:
    slices: tuple[Picture, ...]
    """On one intensity scale, in order towards the patient's left, back or head."""
    sources: tuple[tuple[str, int], ...]
    """Each slice's SOP instance UID and frame, counted from 0."""
    plane: Plane | None
    """None for an oblique stack, and for one that does not say where it lies."""


def volume(datasets: Iterable[Dataset], least_side: int | None = None) -> Volume:
    """Raises MalformedInputError where the images are not one even stack, taking no more of them than shows it."""
    slices: list[_Slice] = []
    for dataset in datasets:
        with decoding():
            slices += _more_slices(dataset, slices)
    if len(slices) < 2:
        raise MalformedInputError("a volume needs at least two slices")
    with decoding():
        ordered, plane = _ordered(slices)
        frames = [read_frame(dataset, index, least_side) for dataset, index in ordered]
    if len({frame.values.ndim for frame in frames}) > 1:
        raise MalformedInputError("the series mixes grey and colour images")
    sources = tuple((text(dataset, "SOPInstanceUID"), index) for dataset, index in ordered)
    return Volume(_on_one_scale(frames), sources, plane)


def _more_slices(dataset: Dataset, earlier: list[_Slice]) -> list[_Slice]:
    first, _ = earlier[0] if earlier else (dataset, 0)
    if text(dataset, "SeriesInstanceUID") != text(first, "SeriesInstanceUID"):
        raise MalformedInputError("the images are not all of one series")
    frames = range(frame_count(dataset))
    count, shape = len(earlier) + len(frames), square_shape(first, 0)
    if count > MAX_SLICES:
        raise MalformedInputError(f"the volume has more than {MAX_SLICES:,} slices")
    if count * prod(shape) * dataset.SamplesPerPixel > MAX_VOXELS:
        raise MalformedInputError(f"the volume has more than {MAX_VOXELS // 10**6} million voxels")
    if not all(
        square_shape(dataset, index) == shape and np.allclose(pixel_size(dataset, index), pixel_size(first, 0), 0.01)
        for index in frames
    ):
        raise MalformedInputError("the slices are not all of one size")
    return [(dataset, index) for index in frames]


def _ordered(slices: list[_Slice]) -> tuple[list[_Slice], Plane | None]:
    orientations = _vectors(slices, "PlaneOrientationSequence", "ImageOrientationPatient", 6)
    positions = _vectors(slices, "PlanePositionSequence", "ImagePositionPatient", 3)
    normal = None if orientations is None else _normal(orientations)
    plane = _PLANES[int(normal.argmax())] if normal is not None and normal.max() > _LEAST_PLANE_COSINE else None
    first, _ = slices[0]
    # An object with no functional groups gives at most its first frame's position.
    if frame_count(first) == len(slices) and "PerFrameFunctionalGroupsSequence" not in first:
        return slices, plane
    if normal is None or positions is None:
        raise MalformedInputError("the slices do not all say where they lie")
    depths = positions @ normal
    steps = np.diff(np.sort(depths))
    if steps.min() < _SAME_POSITION_MM:
        raise MalformedInputError("several slices lie at one position, as echoes or time points do")
    if steps.max() > _GAP_STEPS * steps.min():
        raise MalformedInputError("the stack of slices has a gap")
    return [slices[index] for index in np.argsort(depths)], plane


def _vectors(slices: list[_Slice], group_keyword: str, keyword: str, length: int) -> NDArray[np.float64] | None:
    vectors = [numbers(frame_attributes(dataset, index, group_keyword), keyword) for dataset, index in slices]
    usable = all(len(vector) == length and np.isfinite(vector).all() for vector in vectors)
    return np.array(vectors) if usable else None


def _normal(orientations: NDArray[np.float64]) -> NDArray[np.float64] | None:
    """Points along its nearest patient axis, so that the order does not depend on how a slice is turned."""
    if np.ptp(orientations, axis=0).max() > _ORIENTATION_TOLERANCE:
        raise MalformedInputError("the slices are not all of one orientation")
    normal = np.cross(orientations[0, :3], orientations[0, 3:]).astype(np.float64)
    if abs(np.linalg.norm(normal) - 1) > 0.1:
        return None
    return normal if normal.max() >= -normal.min() else -normal


def _on_one_scale(frames: list[Frame]) -> tuple[Picture, ...]:
    """MR equipment often gives each slice a window of its own, and sometimes a rescale."""
    scales = [frame.greyscale for frame in frames]
    if len({(scale.stored_inverted, scale.shown_inverted) for scale in scales}) > 1:
        raise MalformedInputError("only some of the slices are inverted")
    ranges = [frame.extremes for frame in frames if frame.extremes] or [Window(0, 0)]
    whole = Window(min(window.black for window in ranges), max(window.white for window in ranges))
    voi = scales[0].voi if len({scale.voi for scale in scales}) == 1 else None
    comparable = scales[0].bit_range and len({(scale.bit_range, scale.modality) for scale in scales}) == 1
    return tuple(
        Picture(partial(frame.shown, voi or whole), frame.stored if comparable else partial(frame.shown, whole))
        for frame in frames
    )
