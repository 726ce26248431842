"""What every export checks before it becomes a pack: that it reads a file as its own library does."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage

from radrelay.core.errors import RadrelayError
from radrelay.imaging.files import open_file
from radrelay.imaging.pixels import Picture

TOLERANCE = 0.02
"""Between logits. It moves no probability by more than 0.01."""

# Odd and even sides round differently in a centre crop, and the smallest is enlarged.
_PICTURES = {"wide.png": (480, 651), "tall.png": (733, 518), "small.png": (151, 180), "colour.png": (301, 400, 3)}
_DICOM_SHAPE, _DICOM_BITS = (955, 841), 12


def check_parity(theirs: Callable[[Path], ArrayLike], ours: Callable[[Picture], ArrayLike], *, dicom: bool) -> float:
    """The largest difference between the two sets of logits, over some made-up pictures."""
    with TemporaryDirectory() as scratch:
        paths = list(_write_samples(Path(scratch), dicom=dicom))
        expected = np.array([theirs(path) for path in paths])
        found = np.array([ours(picture) for picture, _ in map(open_file, paths) if picture])
    difference = float(np.abs(expected - found).max())
    if not difference <= TOLERANCE:
        raise RadrelayError(
            f"The export does not match its library: logits differ by {difference:.2g}, and {TOLERANCE} is allowed."
        )
    if np.ptp(expected, axis=0).max() < 10 * TOLERANCE:
        raise RadrelayError("The export cannot be checked: these weights give nearly one result for every picture.")
    return difference


def _write_samples(folder: Path, *, dicom: bool) -> Iterator[Path]:
    random = np.random.default_rng(0)
    for name, shape in _PICTURES.items():
        Image.fromarray((_pattern(shape, random) * 255).astype(np.uint8)).save(folder / name)
        yield folder / name
    if dicom:
        dataset = Dataset()
        dataset.SOPClassUID = ComputedRadiographyImageStorage
        # Short of the bit range, and with a window, so that using either in place of the stored values shows.
        stored = (_pattern(_DICOM_SHAPE, random) * 0.8 * 2**_DICOM_BITS).astype(np.uint16)
        dataset.set_pixel_data(stored, "MONOCHROME1", _DICOM_BITS)
        dataset.WindowCenter, dataset.WindowWidth = 1500, 1000
        dataset.save_as(folder / "inverted.dcm", enforce_file_format=True)
        yield folder / "inverted.dcm"


def _pattern(shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """From 0 to 1: broad waves, sharp edges and grain."""
    places = np.indices(shape)
    broad, fine = (np.sin(np.tensordot(random.uniform(0.2, 1, len(shape)) * rate, places, 1)) for rate in (0.03, 0.2))
    pattern: np.ndarray = 0.3 * (broad + 1) + 0.25 * (fine > 0) + 0.15 * random.random(shape)
    return pattern
