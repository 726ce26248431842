"""Opens a file that may be DICOM or an ordinary picture."""

from pathlib import Path

from pydicom import Dataset

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.dicom import check_size, is_dicom, read_dataset
from radrelay.imaging.pixels import Picture, dicom_picture, file_picture


def open_file(path: Path, least_side: int | None = None, frame: int | None = None) -> tuple[Picture | None, Dataset]:
    """A picture file has an empty header."""
    try:
        check_size(path.stat().st_size)
        if not is_dicom(path):
            return file_picture(path, least_side), Dataset()
    except OSError as error:
        raise MalformedInputError(f"the file cannot be opened ({error.strerror})") from error
    dataset = read_dataset(path)
    return dicom_picture(dataset, least_side, frame), dataset
