"""DICOM objects for the imaging tests: real ones from pydicom-data, and small ones made to order."""

from functools import cache
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

from radrelay.imaging.dicom import read_dataset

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
            "SOPClassUID": uid.ComputedRadiographyImageStorage,
            "SOPInstanceUID": uid.generate_uid(),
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


def sample(name):
    return read_dataset(Path(sample_path(name)))


def as_bytes(dataset):
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def group(**attributes):
    """A sequence of one item."""
    item = pydicom.Dataset()
    item.update(attributes)
    return [item]


def with_streams(dataset, syntax, *streams):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.add_new("PixelData", "OB", encapsulate(list(streams)))
    dataset["PixelData"].is_undefined_length = True
    return dataset


def _codes(pixels, bits):
    """JPEG and JPEG-LS know no sign, and carry the bits as they are."""
    return pixels.view(f"u{pixels.itemsize}") & (2**bits - 1)


ENCODERS = {
    uid.JPEGBaseline8Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(pixels, 98),
    uid.JPEGExtended12Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(_codes(pixels, bits), 98, bitspersample=12),
    uid.JPEGLossless: lambda pixels, bits: imagecodecs.jpeg8_encode(
        _codes(pixels, bits), lossless=True, predictor=6, bitspersample=bits
    ),
    uid.JPEGLosslessSV1: lambda pixels, bits: imagecodecs.jpeg8_encode(
        _codes(pixels, bits), lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda pixels, bits: imagecodecs.jpegls_encode(_codes(pixels, bits)),
    uid.JPEGLSNearLossless: lambda pixels, bits: imagecodecs.jpegls_encode(_codes(pixels, 8 * pixels.itemsize), 2),
    uid.JPEG2000Lossless: lambda pixels, bits: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", bitspersample=bits),
    uid.JPEG2000: lambda pixels, bits: imagecodecs.jpeg2k_encode(
        pixels, 70, codecformat="j2k", bitspersample=bits, reversible=False
    ),
    uid.HTJ2KLossless: lambda pixels, bits: imagecodecs.htj2k_encode(pixels, reversible=True),
    uid.HTJ2KLosslessRPCL: lambda pixels, bits: imagecodecs.htj2k_encode(pixels, reversible=True, tile=(64, 64)),
    uid.HTJ2K: lambda pixels, bits: imagecodecs.htj2k_encode(pixels, 0.0001, reversible=False),
}
SYNTAXES = [
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    *ENCODERS,
]


def encoded(pixels, syntax, bits, photometric="MONOCHROME2", **attributes):
    dataset = radiograph(pixels, photometric, bits, **attributes)
    if syntax in ENCODERS:
        return with_streams(dataset, syntax, ENCODERS[syntax](pixels, bits))
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    if syntax == uid.ExplicitVRBigEndian:
        dataset.PixelData = pixels.byteswap().tobytes()
    dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def chest_in(syntax, **attributes):
    """A small chest at the most bits, up to 12, that the syntax takes, and its pixels as shares of their range."""
    bits = 8 if syntax == uid.JPEGBaseline8Bit else 12
    pixels = (chest_pixels()[::4, ::4] >> (15 - bits)).astype(np.uint8 if bits == 8 else np.uint16)
    return encoded(pixels, syntax, bits, **attributes), pixels / (2**bits - 1)
