import subprocess
import tracemalloc
from contextlib import suppress
from io import BytesIO
from struct import pack

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import get_frame

from radrelay.core.errors import MalformedInputError
from radrelay.imaging.dicom import read_dataset
from radrelay.imaging.pixels import dicom_picture
from tests.imaging.samples import (
    ENCODERS,
    SYNTAXES,
    as_bytes,
    chest_in,
    chest_pixels,
    encoded,
    radiograph,
    sample,
    save,
    with_streams,
)

END = b"\xff\xd9"
CHEST = chest_pixels()[::4, ::4] >> 3
CHEST_8 = (CHEST >> 4).astype(np.uint8)
COLOURED = np.dstack([CHEST_8, CHEST_8 // 2, 255 - CHEST_8])
LOSSY = {uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit, uid.JPEGLSNearLossless, uid.JPEG2000, uid.HTJ2K}
LOSSLESS = [syntax for syntax in SYNTAXES if syntax not in LOSSY]


def each(syntaxes):
    return pytest.mark.parametrize("syntax", syntaxes, ids=lambda syntax: syntax.keyword)


def stored(dataset, least_side=None):
    return dicom_picture(read_dataset(BytesIO(as_bytes(dataset))), least_side).stored


def refusal(dataset, least_side=None):
    with pytest.raises(MalformedInputError) as caught:
        dicom_picture(dataset, least_side)
    return str(caught.value)


@each(SYNTAXES)
def test_each_syntax_gives_the_pixels_back(syntax):
    dataset, shares = chest_in(syntax)
    assert np.abs(stored(dataset) - shares).max() < (0.02 if syntax in LOSSY else 1e-6)


@each([syntax for syntax in SYNTAXES if syntax != uid.JPEGBaseline8Bit])
def test_signed_pixels(syntax):
    # Lossy JPEG knows no sign, so values either side of zero cannot share a picture.
    signed = CHEST.astype(np.int16) // 4 - 1500 if syntax in LOSSY else CHEST.astype(np.int16) - 2048
    error = np.abs(stored(encoded(signed, syntax, 12)) - (signed + 2048) / 4095).max()
    assert error < (0.02 if syntax in LOSSY else 1e-6)


@each([*LOSSLESS, uid.JPEGBaseline8Bit])
def test_colour(syntax):
    error = np.abs(stored(encoded(COLOURED, syntax, 8, "RGB")) - COLOURED / 255).mean()
    assert error < (0.02 if syntax in LOSSY else 1e-6)


@pytest.mark.parametrize(
    ("name", "twin", "levels"),
    [
        ("MR_small_bigendian", "MR_small", 0),
        ("MR_small_implicit", "MR_small", 0),
        ("MR_small_padded", "MR_small", 0),
        ("MR_small_RLE", "MR_small", 0),
        ("MR_small_jpeg_ls_lossless", "MR_small", 0),
        ("MR_small_jp2klossless", "MR_small", 0),
        ("emri_small_big_endian", "emri_small", 0),
        ("emri_small_RLE", "emri_small", 0),
        ("emri_small_jpeg_ls_lossless", "emri_small", 0),
        ("emri_small_jpeg_2k_lossless", "emri_small", 0),
        ("693_J2KI", "693_UNCI", 1),
        ("RG3_J2KI", "RG3_UNCI", 1),
        ("JPEG2000", "JPEG2000_UNC", 1),
        ("US1_J2KR", "US1_UNCR", 0),
        ("US1_J2KI", "US1_UNCI", 2),
        ("OBXXXX1A_rle_2frame", "OBXXXX1A_expb_2frame", 0),
        ("gdcm-US-ALOKA-16_big", "gdcm-US-ALOKA-16", 0),
        ("color-pl", "color-px", 0),
        ("SC_rgb_jpeg_gdcm", "SC_rgb", 0),
        ("SC_rgb_rle_16bit_2frame", "SC_rgb_16bit_2frame", 0),
        ("SC_rgb_rle_32bit", "SC_rgb_32bit", 0),
        ("SC_rgb_small_odd_big_endian", "SC_rgb_small_odd", 0),
        ("SC_rgb_jls_lossy_line", "SC_rgb", 3),
        ("SC_rgb_jls_lossy_sample", "SC_rgb", 3),
        ("SC_ybr_full_uncompressed", "SC_rgb", 6),
        ("SC_ybr_full_422_uncompressed", "SC_rgb", 6),
        ("SC_rgb_dcmtk_+eb+cr", "SC_rgb_dcmtk_ebcr_dcmd", 2),
        ("SC_rgb_dcmtk_+eb+cy+s2", "SC_rgb_dcmtk_ebcys2_dcmd", 3),
        ("SC_rgb_dcmtk_+eb+cy+s4", "SC_rgb_dcmtk_ebcys4_dcmd", 3),
        ("SC_jpeg_no_color_transform", "SC_rgb_jpeg_dcmd", 2),
    ],
)
def test_a_public_sample_matches_its_twin_within_so_many_grey_levels(name, twin, levels):
    one, other = (dicom_picture(sample(f"{each}.dcm")).shown for each in (name, twin))
    assert np.abs(one - other).max() * 255 <= levels + 0.001


@pytest.mark.interop
@pytest.mark.parametrize(
    ("command", "pixels"),
    [
        *((f"dcmcjpeg +el +sv {predictor}", CHEST) for predictor in range(1, 8)),
        ("dcmcjpeg +e1 +fs 1 -ot", CHEST.astype(np.int16) - 2048),
        ("dcmcjpeg +e1", COLOURED),
        ("dcmcjpeg +ee +q 100", CHEST),
        ("dcmcjpeg +eb +q 100", COLOURED),
        ("dcmcjpls", CHEST.astype(np.int16) - 2048),
        ("dcmcjpls +en", CHEST),
        ("dcmcjpls +in", COLOURED),
        ("dcmcjpls +il", COLOURED),
        ("dcmcrle", CHEST),
        ("dcmconv +td", CHEST),
        ("dcmconv +tb -F", CHEST),
        ("dcmconv +ti -F", CHEST),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value.dtype}-{value.ndim}",
)
def test_what_dcmtk_encodes(command, pixels, tmp_path):
    window = {"WindowCenter": int(pixels.mean()), "WindowWidth": 4096}
    original = radiograph(pixels, "RGB", 8) if pixels.ndim == 3 else radiograph(pixels, bits=12, **window)
    subprocess.run([*command.split(), save(original, tmp_path / "in"), tmp_path / "out"], check=True)
    error = np.abs(dicom_picture(read_dataset(tmp_path / "out")).shown - dicom_picture(original).shown)
    assert error.mean() <= (0.01 if "+q" in command or "+en" in command else 0)


@each(LOSSLESS)
@pytest.mark.parametrize("least_side", [None, 30])
def test_bits_above_those_stored_are_ignored(syntax, least_side):
    overlaid = CHEST.copy()
    overlaid[10:60, 10:60] |= 0x8000
    dataset = encoded(overlaid, syntax, 16, BitsStored=16)
    dataset.BitsStored, dataset.HighBit = 12, 11
    assert np.array_equal(stored(dataset, least_side), stored(radiograph(CHEST, bits=12), least_side))


def test_bits_below_those_stored_are_ignored():
    assert np.allclose(stored(radiograph(CHEST << 4 | 9, BitsStored=12, HighBit=15)), CHEST / 4095)


def test_a_lossy_overshoot_stays_white():
    dataset = encoded(np.full((16, 16), 4097, np.uint16), uid.JPEGLSNearLossless, 16)
    dataset.BitsStored, dataset.HighBit = 12, 11
    assert stored(dataset).min() == 1


def test_signed_pixels_in_an_unsigned_jpeg_2000_stream():
    signed = CHEST.astype(np.int16) - 2048
    stream = ENCODERS[uid.JPEG2000Lossless](signed.view(np.uint16) & 4095, 12)
    dataset = with_streams(radiograph(signed, bits=12), uid.JPEG2000Lossless, stream)
    assert np.array_equal(stored(dataset, 30), stored(radiograph(signed, bits=12), 30))


@each([uid.JPEG2000Lossless, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL])
@pytest.mark.parametrize("shape", [(400, 401), (402, 403)])
@pytest.mark.parametrize("signed", [False, True])
def test_jpeg_2000_is_read_at_a_lower_resolution(syntax, shape, signed, monkeypatch):
    pixels = chest_pixels()[: shape[0], : shape[1]] >> 3
    pixels = pixels.astype(np.int16) - 2048 if signed else pixels
    dataset = encoded(pixels, syntax, 12)
    monkeypatch.setattr(imagecodecs, "jpeg2k_decode", None)
    assert np.abs(stored(dataset, 100) - stored(radiograph(pixels, bits=12), 100)).mean() < 0.004


@each([*ENCODERS, uid.RLELossless])
@pytest.mark.parametrize("kept", [0.3, 0.9])
@pytest.mark.parametrize("damage", ["cut", "cut and closed", "zeroed", "holed"])
def test_an_incomplete_stream_is_refused(syntax, kept, damage):
    if (syntax, damage) == (uid.RLELossless, "zeroed"):
        damage = "cut"  # zeros are valid run-length data
    dataset, _ = chest_in(syntax)
    stream = get_frame(dataset.PixelData, 0)
    cut = int(len(stream) * kept)
    tail = {"cut": b"", "cut and closed": END, "zeroed": bytes(len(stream) - cut), "holed": stream[-100:]}[damage]
    with_streams(dataset, syntax, stream[:cut] + tail)
    assert "pixel data" in refusal(dataset)
    assert "pixel data" in refusal(dataset, 30)


def test_a_missing_tile_is_refused():
    dataset, _ = chest_in(uid.HTJ2KLosslessRPCL)
    stream = get_frame(dataset.PixelData, 0)
    with_streams(dataset, uid.HTJ2KLosslessRPCL, stream[: stream.rindex(b"\xff\x90\x00\x0a")] + END)
    assert "damaged" in refusal(dataset)


def test_a_missing_restart_interval_is_refused():
    file = BytesIO()
    Image.fromarray(CHEST_8).save(file, "JPEG", restart_marker_rows=1)
    stream = file.getvalue()
    dataset = with_streams(radiograph(CHEST_8, bits=8), uid.JPEGBaseline8Bit, stream)
    assert np.abs(stored(dataset) - CHEST_8 / 255).mean() < 0.02
    with_streams(
        dataset, uid.JPEGBaseline8Bit, stream[: stream.index(b"\xff\xd2")] + stream[stream.index(b"\xff\xd3") :]
    )
    assert "damaged" in refusal(dataset)


@each([uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1])
def test_a_whole_jpeg_may_end_in_mid_grey(syntax):
    assert np.allclose(stored(encoded(np.full((32, 32), 128, np.uint8), syntax, 8)), 128 / 255)


@each(SYNTAXES)
@pytest.mark.parametrize("rows", [60, 500])
def test_pixels_of_another_size_than_the_header_gives_are_refused(syntax, rows):
    dataset, _ = chest_in(syntax)
    dataset.Rows = rows
    assert "pixel data" in refusal(dataset)


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_stream_that_claims_a_huge_size_is_not_decoded():
    dataset, _ = chest_in(uid.JPEGLosslessSV1)
    stream = get_frame(dataset.PixelData, 0).replace(pack(">HH", *CHEST.shape), pack(">HH", 30_000, 30_000), 1)
    with_streams(dataset, uid.JPEGLosslessSV1, stream)
    assert "not of the size" in refusal(dataset)
    assert peak_bytes(lambda: refusal(dataset)) < 2**20


@pytest.mark.parametrize("fine", ["tiles", "blocks", "precincts"])
def test_jpeg_2000_split_finely_enough_to_exhaust_memory_is_not_decoded(fine):
    stream = bytearray(ENCODERS[uid.JPEG2000Lossless](CHEST, 12))
    stream[8:16] = pack(">II", 6000, 6000)
    stream[24:32] = pack(">II", 30, 30) if fine == "tiles" else stream[8:16]
    style = stream.index(b"\xff\x52")
    if fine == "blocks":
        stream[style + 10 : style + 12] = bytes(2)
    if fine == "precincts":
        resolutions = stream[style + 9] + 1
        stream[style + 3 : style + 5] = bytes([12 + resolutions, 1])
        stream[style + 14 : style + 14] = b"\x11" * resolutions
    dataset = with_streams(radiograph(Rows=6000, Columns=6000), uid.JPEG2000Lossless, bytes(stream))
    assert "too many tiles or blocks" in refusal(dataset)


@pytest.mark.parametrize("options", [{"precinct_size": (64, 64)}, {"tile_size": (50, 70)}, {"no_jp2": False}])
def test_jpeg_2000_in_precincts_tiles_or_a_wrapper(options):
    file = BytesIO()
    Image.fromarray(CHEST_8).save(file, "JPEG2000", **{"no_jp2": True, "num_resolutions": 3} | options)
    dataset = with_streams(radiograph(CHEST_8, bits=8), uid.JPEG2000Lossless, file.getvalue())
    assert np.allclose(stored(dataset), CHEST_8 / 255)
    assert np.abs(stored(dataset, 28) - stored(radiograph(CHEST_8, bits=8), 28)).mean() < 0.015


def test_run_lengths_are_not_unpacked_past_the_frame():
    stream = pack("<16I", 1, 64, *[0] * 14) + b"\x81\x07" * 500_000
    dataset = with_streams(radiograph(CHEST_8, bits=8), uid.RLELossless, stream)
    assert peak_bytes(lambda: refusal(dataset)) < 8 * 2**20


def test_only_the_middle_frame_is_touched():
    stream = ENCODERS[uid.JPEGLSLossless](CHEST, 12)
    dataset = with_streams(radiograph(CHEST, bits=12, NumberOfFrames=3), uid.JPEGLSLossless, b"junk", stream, b"junk")
    assert np.allclose(stored(dataset), CHEST / 4095)
    native = radiograph(np.stack([CHEST] * 500))
    assert peak_bytes(lambda: dicom_picture(native)) < len(native.PixelData) / 10


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"Rows": 60_000, "Columns": 60_000}, "40 million pixels"),
        ({"NumberOfFrames": 2**31 - 1}, "number of frames"),
        ({"NumberOfFrames": -1}, "number of frames"),
        ({"NumberOfFrames": 3}, "not of the size"),
        ({"PhotometricInterpretation": ""}, "photometric interpretation"),
    ],
)
def test_a_refusal_gives_its_reason(attributes, reason):
    assert reason in refusal(radiograph(**attributes))


@pytest.mark.parametrize(("syntax", "name"), [(uid.MPEG2MPML, "MPEG2"), ("1.2.3.4", "private")])
def test_an_unsupported_syntax_is_named(syntax, name):
    assert name in refusal(with_streams(radiograph(), syntax, b"data"))


FILES = [as_bytes(chest_in(syntax, SOPInstanceUID="1.2", WindowCenter=99, WindowWidth=999)[0]) for syntax in SYNTAXES]
EDITS = st.tuples(st.integers(0, 1000) | st.integers(0, 30_000), st.binary(min_size=1, max_size=4))


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=400)
@given(st.sampled_from(range(len(FILES))), st.lists(EDITS, min_size=1, max_size=4), st.sampled_from([None, 30]))
def test_a_mutated_file_gives_a_picture_or_a_refusal(which, edits, least_side):
    data = bytearray(FILES[which])
    for position, replacement in edits:
        start = position % len(data)
        data[start : start + len(replacement)] = replacement
    picture = None
    with suppress(MalformedInputError):
        picture = dicom_picture(read_dataset(BytesIO(data)), least_side)
    for shares in (picture.shown, picture.stored) if picture else ():
        assert shares.dtype == np.float32
        assert 0 <= shares.min() <= shares.max() <= 1
