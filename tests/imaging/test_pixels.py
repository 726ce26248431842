from io import BytesIO

import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image
from pydicom import uid
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi_lut

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.dicom import read_dataset
from radrelay.imaging.pixels import Picture, dicom_picture, file_picture
from tests.imaging.samples import as_bytes, chest_pixels, encoded, group, radiograph, sample

CHEST = chest_pixels()
CHEST_8 = (CHEST >> 7).astype(np.uint8)
RAMP = np.array([[0, 100, 150, 200, 4000]], np.uint16)


def stretched(values):
    return (values - values.min()) / np.ptp(values)


def resized(shares, side):
    return np.asarray(Image.fromarray(shares).resize((side, side), Image.Resampling.BICUBIC))


def table(entries, first=0, bits=16, vr="US"):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries) % 2**16, first, bits])
    item.add_new("LUTData", vr, entries)
    return [item]


def undoing_table(depth, declared):
    """Maps squared values back, in more entries than 8 bits can count."""
    entries = [round((index / 4095) ** 0.5 * (2**depth - 1)) for index in range(4096)]
    return radiograph((stretched(CHEST) ** 2 * 4095).astype(np.uint16), VOILUTSequence=table(entries, bits=declared))


def floats(values, keyword="FloatPixelData", **attributes):
    dataset = radiograph(np.zeros(values.shape, np.uint16), BitsAllocated=8 * values.itemsize, **attributes)
    del dataset.PixelData, dataset.BitsStored, dataset.HighBit, dataset.PixelRepresentation
    setattr(dataset, keyword, values.tobytes())
    return dataset


ENCODINGS = {
    "monochrome1": radiograph(~CHEST, "MONOCHROME1"),
    "monochrome1 and inverse": radiograph(~CHEST, "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "inverse": radiograph(~CHEST, PresentationLUTShape="INVERSE"),
    "signed": radiograph(CHEST.astype(np.int16) - 20_000),
    "negative slope": radiograph(~CHEST, RescaleSlope=-1, RescaleIntercept=0),
    "no slope": radiograph(RescaleSlope=0, RescaleIntercept=None),
    "part of the range": radiograph(CHEST // 32 + 9000),
    "window of no width": radiograph(WindowCenter=0, WindowWidth=0),
    "12-bit table": undoing_table(12, 12),
    "12-bit table that claims 16": undoing_table(12, 16),
    "8-bit table": undoing_table(8, 8),
    "grey as colour": radiograph(np.dstack([(stretched(CHEST) * 255).astype(np.uint8)] * 3), "RGB", 8),
    "middle frame": radiograph(np.stack([~CHEST, CHEST, ~CHEST])),
    "float": floats(CHEST / np.float32(1e6)),
    "double": floats(CHEST - 0.5, "DoubleFloatPixelData"),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_dicom_encodings_show_the_same_picture(name):
    shown = dicom_picture(ENCODINGS[name]).shown
    assert shown.dtype == np.float32
    assert np.abs(shown - stretched(CHEST)).mean() < 0.003


@pytest.mark.parametrize("name", ["RG3_UNCR", "MR_small", "mlut_18", "vlut_04", "examples_overlay"])
def test_public_samples_show_as_pydicom_shows_them(name):
    dataset = sample(f"{name}.dcm")
    expected = stretched(apply_voi_lut(apply_modality_lut(dataset.pixel_array, dataset), dataset))
    expected = 1 - expected if dataset.PhotometricInterpretation == "MONOCHROME1" else expected
    assert np.abs(stretched(dicom_picture(dataset).shown) - expected).max() < 1e-4


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"WindowCenter": [150.5, 2000], "WindowWidth": [101, 4000]}, [0, 0, 0.5, 1, 1]),
        ({"WindowCenter": 150, "WindowWidth": 200, "VOILUTFunction": "LINEAR_EXACT"}, [0, 0.25, 0.5, 0.75, 1]),
        (
            {"WindowCenter": 150, "WindowWidth": 200, "VOILUTFunction": "SIGMOID"},
            [1 / (1 + np.e**3), 1 / (1 + np.e), 0.5, 1 / (1 + 1 / np.e), 1],
        ),
        ({"WindowCenter": 150, "WindowWidth": 1}, [0, 0, 1, 1, 1]),
        ({"WindowCenter": 0.5, "WindowWidth": 401, "RescaleSlope": 2, "RescaleIntercept": -200}, [0, 0.5, 0.75, 1, 1]),
        ({"RescaleIntercept": -101, "VOILUTSequence": table([0, 51, 255], 2**16 - 2, 8)}, [0, 0.2, 1, 1, 1]),
        (
            {
                "WindowCenter": 1,
                "WindowWidth": 2,
                "SharedFunctionalGroupsSequence": group(
                    PixelValueTransformationSequence=group(RescaleSlope=2, RescaleIntercept=-200),
                    FrameVOILUTSequence=group(WindowCenter=9, WindowWidth=9),
                ),
                "PerFrameFunctionalGroupsSequence": group(FrameVOILUTSequence=group(WindowCenter=0.5, WindowWidth=401)),
            },
            [0, 0.5, 0.75, 1, 1],
        ),
    ],
    ids=["first window", "exact", "sigmoid", "threshold", "rescale", "table below zero", "functional groups"],
)
def test_the_values_of_interest(attributes, expected):
    picture = dicom_picture(radiograph(RAMP, bits=12, **attributes))
    assert picture.shown[0] == pytest.approx(expected, abs=1e-6)
    assert picture.stored == pytest.approx(RAMP / 4095)


@pytest.mark.parametrize("entries", [bytes([0, 51, 102, 255]), np.array([0, 51, 102, 255], "<u2").tobytes()])
def test_an_8_bit_table_packed_either_way(entries):
    tables = table(entries, vr="OW")
    tables[0].LUTDescriptor = [4, 99, 8]
    dataset = read_dataset(BytesIO(as_bytes(radiograph(RAMP, VOILUTSequence=tables))))
    assert dicom_picture(dataset).shown[0] == pytest.approx([0, 0.2, 1, 1, 1])


def test_stored_values_are_shares_of_their_bits():
    signed = np.array([[-2048, 0, 2047]], np.int16)
    assert dicom_picture(radiograph(signed, "MONOCHROME1", 12)).stored[0] == pytest.approx([1, 2047 / 4095, 0])


def test_eight_bits_are_shown_as_they_are():
    assert dicom_picture(radiograph(CHEST_8 // 2, bits=8)).shown == pytest.approx(CHEST_8 // 2 / 255)


@pytest.mark.parametrize(("photometric", "expected"), [("MONOCHROME2", [0, 0.5, 1]), ("MONOCHROME1", [1, 0.5, 0])])
def test_padding_is_black_and_sets_no_range(photometric, expected):
    dataset = radiograph(np.array([[-2000, -1990, 100, 150, 200]], np.int16), photometric)
    dataset.add_new("PixelPaddingValue", "US", 2**16 - 2000)
    dataset.add_new("PixelPaddingRangeLimit", "SS", -1900)
    assert dicom_picture(dataset).shown[0] == pytest.approx([0, 0, *expected])


def test_padding_leaves_no_halo_in_a_reduced_jpeg_2000():
    padded = np.pad(CHEST, 41, constant_values=2**16 - 1)
    datasets = [encoded(padded, syntax, 16) for syntax in (uid.JPEG2000Lossless, uid.ExplicitVRLittleEndian)]
    for dataset in datasets:
        dataset.add_new("PixelPaddingValue", "US", 2**16 - 1)
    assert np.array_equal(*(dicom_picture(dataset, 100).shown for dataset in datasets))


def test_floats_must_be_finite_or_padding():
    values = np.array([[np.nan, 1, 2, 3]], np.float32)
    assert dicom_picture(floats(values, FloatPixelPaddingValue=np.nan)).shown[0] == pytest.approx([0, 0, 0.5, 1])
    with pytest.raises(MalformedInputError, match="not finite"):
        dicom_picture(floats(values))


def test_a_palette_gives_its_colours():
    dataset = sample("OBXXXX1A.dcm")
    assert np.allclose(dicom_picture(dataset).shown, apply_color_lut(dataset.pixel_array, dataset) / 65535)


def test_partial_range_luminance():
    dataset = radiograph(np.zeros((1, 4, 3), np.uint8), "RGB", 8, PhotometricInterpretation="YBR_PARTIAL_422")
    dataset.PixelData = bytes([16, 235, 128, 128, 81, 81, 90, 240])
    assert np.allclose(dicom_picture(dataset).shown[0], [[0, 0, 0], [1, 1, 1], [1, 0, 0], [1, 0, 0]], atol=0.01)


@pytest.mark.parametrize("attributes", [{"PixelSpacing": [0.4, 0.2]}, {"PixelAspectRatio": [2, 1]}])
def test_pixels_are_made_square(attributes):
    shown = dicom_picture(radiograph(CHEST[:488:2], **attributes)).shown
    assert np.abs(shown - stretched(CHEST[:488])).mean() < 0.02


def test_an_object_that_is_no_image_has_no_picture():
    assert dicom_picture(sample("reportsi.dcm")) is None


@pytest.mark.parametrize("name", ["RG1_UNCR", "RG1_J2KR"])
def test_a_reduced_picture_is_close_to_the_whole_one(name):
    whole, reduced = dicom_picture(sample("RG1_UNCR.dcm")), dicom_picture(sample(f"{name}.dcm"), 448)
    assert 448 <= min(reduced.shown.shape) < 896
    for one, other in ((whole.shown, reduced.shown), (whole.stored, reduced.stored)):
        error = np.abs(resized(one, 224) - resized(other, 224))
        assert error.mean() < 0.001
        assert error.max() < 0.015


@pytest.mark.parametrize("period", [2, 2.1, 3, 3.9, 4.3, 5])
@pytest.mark.parametrize(("syntax", "most"), [(uid.ExplicitVRLittleEndian, 0.06), (uid.JPEG2000Lossless, 0.25)])
def test_little_is_left_of_the_lines_of_a_grid(period, syntax, most):
    lines = np.sin(np.arange(400) * 2 * np.pi / period + 1) * np.ones((400, 1))
    stored = dicom_picture(encoded((2048 + 1024 * lines).astype(np.uint16), syntax, 12), 100).stored
    assert stored.shape == (100, 100)
    assert np.ptp(stored[:, 3:-3]) * 2 < most


def test_a_picture_of_an_array():
    picture = Picture.of(CHEST / 2**15)
    assert picture.shown.dtype == np.float32
    assert np.array_equal(picture.shown, picture.stored)


def shuffled_palette():
    image = Image.fromarray(CHEST_8 ^ 0x55)
    image.putpalette([index ^ 0x55 for index in range(256) for _ in "RGB"])
    return image


PICTURES = {
    "grey.png": (Image.fromarray(CHEST_8), CHEST_8 / 255),
    "16-bit.png": (Image.fromarray(CHEST), stretched(CHEST)),
    "float.tiff": (Image.fromarray((CHEST / 7).astype(np.float32)), stretched(CHEST)),
    "palette.png": (shuffled_palette(), CHEST_8 / 255),
    "alpha.png": (Image.fromarray(np.dstack([np.full_like(CHEST_8, 255), CHEST_8])), CHEST_8 / 255),
    "cmyk.jpg": (Image.fromarray(CHEST_8).convert("CMYK"), CHEST_8 / 255),
}


@pytest.mark.parametrize("name", PICTURES)
def test_picture_modes_show_the_same_picture(name, tmp_path):
    image, expected = PICTURES[name]
    image.save(tmp_path / name)
    whole, reduced = file_picture(tmp_path / name).shown, file_picture(tmp_path / name, 100).shown
    assert np.abs(whole - expected).mean() < 0.01
    assert 100 <= min(reduced.shape) < 200
    assert np.abs(resized(reduced, 50) - resized(whole, 50)).mean() < 0.005


def turned_jpeg():
    exif, file = Image.Exif(), BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(CHEST_8)).save(file, "JPEG", exif=exif)
    return file.getvalue()


def test_exif_rotation_is_undone(tmp_path):
    (tmp_path / "turned").write_bytes(turned_jpeg())
    assert np.abs(file_picture(tmp_path / "turned").shown - CHEST_8 / 255).mean() < 0.01


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
@pytest.mark.parametrize("least_side", [None, 50])
def test_half_a_jpeg_file_is_refused(ending, least_side, tmp_path):
    (tmp_path / "half").write_bytes(turned_jpeg()[: len(turned_jpeg()) // 2] + ending)
    with pytest.raises(MalformedInputError, match="damaged"):
        file_picture(tmp_path / "half", least_side)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [7000, 10_000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(side, tmp_path):
    (tmp_path / "huge").write_bytes(b"P5 %d %d 255 " % (side, side))
    with pytest.raises(MalformedInputError, match="million pixels"):
        file_picture(tmp_path / "huge")
