import numpy as np
import pydicom
import pytest
from PIL import ExifTags, Image

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.pixels import dicom_pixels, picture_pixels
from radrelay.imaging.preprocess import prepare
from tests.imaging.samples import chest_pixels, radiograph, sample_path

CHEST = chest_pixels()
CHEST_8 = (CHEST >> 7).astype(np.uint8)


def looks_like_the_chest(pixels):
    return np.abs(prepare(pixels, 64) - prepare(CHEST, 64)).mean() < 0.01


def undoing_table(depth):
    """Maps squared values back, in more entries than 8 bits can count."""
    table = pydicom.Dataset()
    table.add_new("LUTDescriptor", "US", [4096, 0, depth])
    table.add_new("LUTData", "US", [round((index / 4095) ** 0.5 * (2**depth - 1)) for index in range(4096)])
    return radiograph(((CHEST / 2**15) ** 2 * 4095).astype(np.uint16), VOILUTSequence=[table])


ENCODINGS = {
    "monochrome1": radiograph(~CHEST, "MONOCHROME1"),
    "monochrome1 and inverse": radiograph(~CHEST, "MONOCHROME1", PresentationLUTShape="INVERSE"),
    "signed": radiograph(CHEST.astype(np.int16) - 20_000),
    "negative slope": radiograph(~CHEST, RescaleSlope=-1, RescaleIntercept=0),
    "part of the range": radiograph(CHEST // 32 + 9000),
    "window of no width": radiograph(WindowCenter=0, WindowWidth=0),
    "12-bit table": undoing_table(12),
    "8-bit table": undoing_table(8),
    "colour": radiograph(np.dstack([CHEST_8] * 3), "RGB", 8),
    "middle frame": radiograph(np.stack([~CHEST, CHEST, ~CHEST])),
    "padded": radiograph(np.pad(CHEST, ((0, 0), (150, 40)))),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_dicom_encodings_give_the_same_picture(name):
    assert looks_like_the_chest(dicom_pixels(ENCODINGS[name]))


def test_the_first_window_is_applied():
    stored = np.array([[0, 100, 150, 200, 4000]], np.uint16)
    shown = dicom_pixels(radiograph(stored, WindowCenter=[150, 2000], WindowWidth=[100, 4000]))[0]
    assert shown[0] == shown[1] < shown[2] < shown[3] == shown[4]


def test_a_dicom_palette_gives_colours():
    assert dicom_pixels(pydicom.dcmread(sample_path("OBXXXX1A_rle.dcm"))).shape == (600, 800, 3)


def test_size_is_checked_before_decoding():
    with pytest.raises(MalformedInputError, match="million pixels"):
        dicom_pixels(radiograph(Rows=60_000, Columns=60_000))


def test_a_missing_decoder_is_named():
    with pytest.raises(MalformedInputError, match="no decoder is installed for JPEG Lossless"):
        dicom_pixels(pydicom.dcmread(sample_path("JPEG-LL.dcm")))


def shuffled_palette():
    image = Image.fromarray(CHEST_8 ^ 0x55)
    image.putpalette([index ^ 0x55 for index in range(256) for _ in "RGB"])
    return image


def noise_under_transparency():
    noise = np.random.default_rng(0).integers(0, 256, CHEST_8.shape, np.uint8)
    return Image.fromarray(np.hstack([np.dstack([CHEST_8, np.full_like(noise, 255)]), np.dstack([noise, noise * 0])]))


PICTURES = {
    "16-bit.png": Image.fromarray(CHEST),
    "float.tiff": Image.fromarray((CHEST / 2**15).astype(np.float32)),
    "palette.png": shuffled_palette(),
    "alpha.png": noise_under_transparency(),
    "cmyk.jpg": Image.fromarray(CHEST_8).convert("CMYK"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_picture_modes_give_the_same_picture(name, tmp_path):
    PICTURES[name].save(tmp_path / name)
    assert looks_like_the_chest(picture_pixels(tmp_path / name))


def test_exif_rotation_is_undone(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(CHEST_8)).save(tmp_path / "turned.jpg", exif=exif)
    assert looks_like_the_chest(picture_pixels(tmp_path / "turned.jpg"))
