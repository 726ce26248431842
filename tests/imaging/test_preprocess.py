import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydantic import ValidationError
from scipy import ndimage

from radrelay.imaging.manifest import Preprocessing
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import prepare

FITS = ["squeeze", "crop", "resize-crop", "pad"]


def prepared(pixels, fit="squeeze", **fields):
    return prepare([Picture.of(pixels)], Preprocessing(**{"channels": 1, "height": 16, "width": 16} | fields, fit=fit))


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def test_values_are_the_shown_or_the_stored_ones():
    picture = Picture(lambda: np.full((4, 4), 0.25), lambda: np.full((4, 4), 0.75))
    for values, expected in {"shown": 0.25, "stored": 0.75}.items():
        spec = Preprocessing(values=values, channels=1, fit="squeeze", height=2, width=2)
        assert prepare([picture], spec).tensor == pytest.approx(expected)


def test_grey_is_repeated_and_each_channel_has_its_own_normalisation():
    tensor = prepared(np.full((5, 5), 0.5), channels=3, mean=[0, 0.25, 1], deviation=[1, 0.5, 0.25]).tensor
    assert (tensor.shape, tensor.dtype) == ((3, 16, 16), np.float32)
    assert tensor[:, 0, 0] == pytest.approx([0.5, 0.5, -2])


def test_colour_keeps_its_order_or_is_averaged():
    colour = np.full((5, 5, 3), [0.9, 0.6, 0.0])
    assert prepared(colour, channels=3).tensor[:, 0, 0] == pytest.approx([0.9, 0.6, 0])
    assert prepared(colour).tensor == pytest.approx(0.5)


def test_a_crop_starts_at_half_the_picture_less_half_the_window():
    pixels = noise(15, 20)
    result = prepared(pixels, "crop", height=15, width=15)
    assert np.array_equal(result.tensor[0], pixels[:, 3:18])
    assert result.box == (3 / 20, 0, 18 / 20, 1)


@pytest.mark.parametrize(
    ("shape", "resized", "corner"),
    [((40, 99), (39, 16), (12, 0)), ((71, 30), (16, 37), (0, 10)), ((9, 9), (16, 16), (0, 0))],
)
def test_resize_crop_in_eight_bits_is_pillows_resize_and_then_a_crop(shape, resized, corner):
    levels = (noise(*shape, 3) * 256).astype(np.uint8)
    whole = Image.fromarray(levels).resize(resized, Image.Resampling.BICUBIC)
    expected = np.asarray(whole.crop((*corner, corner[0] + 16, corner[1] + 16))).transpose(2, 0, 1)
    tensor = prepared(levels / 255, "resize-crop", channels=3, eight_bit=True, interpolation="bicubic").tensor
    assert tensor * 255 == pytest.approx(expected, abs=1e-3)


def test_padding_is_black_and_lies_outside_the_box():
    result = prepared(np.ones((20, 40)), "pad")
    assert result.tensor[0, :, 0].tolist() == [0] * 4 + [1] * 8 + [0] * 4
    assert (result.box, result.aspect) == ((0, -0.5, 1, 1.5), 2)


@pytest.mark.parametrize("shape", [(7, 7), (16, 16), (19, 50), (301, 97)])
def test_gaussian_is_a_blur_and_a_linear_zoom_with_the_mean_beyond_the_edges(shape):
    pixels, factors = noise(*shape), np.divide(shape, 16)
    blurred = ndimage.gaussian_filter(pixels, np.maximum(0, (factors - 1) / 2), mode="constant", cval=0.3)
    expected = ndimage.zoom(blurred, 1 / factors, order=1, mode="grid-constant", cval=0.3, grid_mode=True)
    assert prepared(pixels, interpolation="gaussian", mean=[0.3]).tensor[0] == pytest.approx(expected - 0.3, abs=1e-5)


def test_gaussian_keeps_to_the_range_of_a_picture_that_is_wholly_darker_than_the_mean():
    assert prepared(np.full((90, 90), 0.1), interpolation="gaussian", mean=[0.5]).tensor == pytest.approx(-0.4)


@pytest.mark.parametrize("fields", [{"eight_bit": True}, {"channels": 3, "mean": [0, 0, 1]}])
def test_gaussian_refuses_steps_that_it_cannot_honour(fields):
    with pytest.raises(ValidationError, match="gaussian interpolation takes"):
        prepared(noise(4, 4), interpolation="gaussian", **fields)


def test_margins_are_trimmed_and_the_box_says_what_is_left():
    pixels = np.zeros((40, 80), np.float32)
    pixels[8:24, 20:36] = content = noise(16, 16)
    result = prepared(pixels, trim_margins=True)
    assert np.array_equal(result.tensor[0], content)
    assert (result.box, result.aspect) == ((0.25, 0.2, 0.45, 0.6), 1)


def test_stretching_undoes_low_contrast_and_survives_a_blank():
    pixels = noise(16, 16)
    dim, full = (prepared(each, stretch_percent=1).tensor for each in (0.4 + pixels / 10, pixels))
    assert dim == pytest.approx(full, abs=1e-4)
    assert (full.min(), full.max()) == (0, 1)
    assert not prepared(np.ones((9, 9)), stretch_percent=1, trim_margins=True).tensor.any()


def test_a_volume_gives_evenly_spaced_slices_and_drops_none():
    pictures = [Picture.of(np.full((4, 4), index / 10 + 0.3 * (index == 0))) for index in range(9)]
    result = prepare(pictures, Preprocessing(channels=1, fit="squeeze", height=2, width=3, slices=3))
    assert (result.tensor.shape, result.taken) == ((1, 3, 2, 3), (1, 4, 7))
    assert result.tensor[0, :, 0, 0] == pytest.approx([0.2, 0.4, 0.7])


@given(st.sampled_from(FITS), st.tuples(*[st.integers(1, 60)] * 4))
def test_the_box_says_where_each_pixel_of_the_tensor_came_from(fit, sides):
    rows, columns, height, width = sides
    ramp = np.tile((np.arange(columns) + 0.5) / columns, (rows, 1))
    result = prepared(ramp, fit, height=height, width=width)
    left, _, right, _ = result.box
    places = left + (np.arange(width) + 0.5) / width * (right - left)
    inside = (places > 0) & (places < 1)
    assert result.tensor.shape == (1, height, width)
    assert result.tensor[0].max(axis=0)[inside] == pytest.approx(
        places[inside], abs=0.5 / columns + 0.2 * (right - left) / width
    )


@pytest.mark.parametrize("fields", [*({"fit": fit} for fit in FITS), {"interpolation": "gaussian"}])
def test_a_long_thin_picture_takes_little_memory(fields):
    tracemalloc.start()
    tensor = prepared(noise(2, 60_000), height=224, width=224, **fields).tensor
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert tensor.any()
    assert peak < 40e6
