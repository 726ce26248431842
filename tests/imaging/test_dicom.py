import zlib
from io import BytesIO

import pydicom
import pytest
from pydicom import uid
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from radrelay.core.errors import MalformedInputError
from radrelay.imaging import dicom
from radrelay.imaging.dicom import describe, is_dicom, numbers, read_dataset
from radrelay.imaging.pixels import dicom_picture
from tests.imaging.samples import as_bytes, chest_in, tiny


def with_raw(keyword, vr, value):
    dataset = pydicom.dcmread(BytesIO(as_bytes(tiny())))
    dataset[keyword] = RawDataElement(Tag(keyword), vr, len(value), value, 0, False, True)
    return BytesIO(as_bytes(dataset))


def without_meta(data):
    return data[144 + int.from_bytes(data[140:144], "little") :]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian])
@pytest.mark.parametrize(
    "saved",
    [lambda data: data[128:], lambda data: data[132:], without_meta, lambda data: data + bytes(2**22)],
    ids=["no preamble", "no prefix", "no file meta", "trailing zeros"],
)
def test_a_file_as_archives_save_it(syntax, saved, tmp_path):
    dataset, shares = chest_in(syntax)
    (tmp_path / "IM1").write_bytes(saved(as_bytes(dataset)))
    assert is_dicom(tmp_path / "IM1")
    read = read_dataset(tmp_path / "IM1")
    assert describe(read) == describe(dataset)
    assert abs(dicom_picture(read).stored - shares).max() < 1e-6


def test_compressed_pixels_with_no_transfer_syntax_are_refused():
    data = without_meta(as_bytes(chest_in(uid.JPEGLSLossless)[0]))
    with pytest.raises(MalformedInputError, match="names no compressed transfer syntax"):
        dicom_picture(read_dataset(BytesIO(data)))


@pytest.mark.parametrize("data", [b"", b"\x89PNG\r\n\x1a\n", b"II*\0", bytes(200)])
def test_other_files_are_not_dicom(data):
    with pytest.raises(MalformedInputError, match="not DICOM"):
        read_dataset(BytesIO(data))


def deflated(body):
    data = as_bytes(chest_in(uid.DeflatedExplicitVRLittleEndian)[0])
    return BytesIO(data.removesuffix(without_meta(data)) + zlib.compress(body, wbits=-15))


def test_inflating_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(dicom, "MAX_OBJECT_BYTES", 2**20)
    file = deflated(bytes(2**26))
    with pytest.raises(MalformedInputError, match="larger than 1 MiB"):
        read_dataset(file)
    assert file.tell() < len(file.getvalue()) / 4


def test_a_flood_of_sequence_items_is_refused():
    sequence = b"\x08\x00\x18\x22SQ\0\0\xff\xff\xff\xff" + b"\xfe\xff\x00\xe0\0\0\0\0" * 300_000
    with pytest.raises(MalformedInputError, match="sequence items"):
        read_dataset(deflated(sequence))


@pytest.mark.parametrize(
    "keyword",
    [
        "ImageType",
        "ConversionType",
        "PixelSpacing",
        "ImagerPixelSpacing",
        "ProtocolName",
        "AcquisitionDeviceProcessingDescription",
        "AnatomicRegionSequence",
        "PresentationIntentType",
    ],
)
def test_damage_to_a_value_that_is_used_shows_on_reading(keyword):
    with pytest.raises(MalformedInputError, match="damaged"):
        read_dataset(with_raw(keyword, "FD", b"six by"))


def test_damage_elsewhere_does_not_matter():
    assert dicom_picture(read_dataset(with_raw("InstitutionName", "FD", b"six by")))


@pytest.mark.parametrize(
    ("value", "expected"), [(b"0.2\\0.25", (0.2, 0.25)), (b"0,2\\0,25", (0.2, 0.25)), (b"n/a ", ()), (b"", ())]
)
def test_numbers_as_equipment_writes_them(value, expected):
    dataset = read_dataset(with_raw("PixelSpacing", "DS", value))
    assert numbers(dataset, "PixelSpacing") == expected
    assert dicom_picture(dataset)


def test_a_sequence_that_is_not_one_is_damage():
    with pytest.raises(MalformedInputError, match="damaged"):
        read_dataset(with_raw("AnatomicRegionSequence", "LO", b"CHEST "))
