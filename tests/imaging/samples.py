"""DICOM objects for the imaging tests: real ones from pydicom-data, and small ones made to order."""

from functools import cache

import numpy as np
import pydicom
from pydicom.data import get_testdata_file
from pydicom.uid import ComputedRadiographyImageStorage, generate_uid

STUDY = "1.2.3"


def sample_path(name):
    return get_testdata_file(name, download=False)


@cache
def chest_pixels():
    """The RG1 chest radiograph at a quarter of its size, in 15 bits with bone bright."""
    stored = pydicom.dcmread(sample_path("RG1_UNCR.dcm")).pixel_array
    return np.uint16(2**15 - 1) - stored[::4, ::4]


def radiograph(pixels=None, photometric="MONOCHROME2", bits=16, **attributes):
    dataset = pydicom.Dataset()
    dataset.set_pixel_data(chest_pixels() if pixels is None else pixels, photometric, bits)
    dataset.update(
        {
            "SOPClassUID": ComputedRadiographyImageStorage,
            "SOPInstanceUID": generate_uid(),
            "StudyInstanceUID": STUDY,
            "SeriesInstanceUID": attributes.get("StudyInstanceUID", STUDY) + ".1",
            "StudyDate": "20240615",
            "AccessionNumber": "A1",
            "PatientID": "P1",
            "Modality": "CR",
        }
        | attributes
    )
    return dataset


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def tiny(**attributes):
    return radiograph(np.arange(16, dtype=np.uint16).reshape(4, 4), **attributes)
