from itertools import count

import numpy as np
import pytest

from radrelay.core.errors import MalformedInputError, TemporaryError
from radrelay.imaging.volumes import volume
from tests.imaging.samples import group, radiograph, sample

SAGITTAL = [0, 1, 0, 0, 0, -1]
SHUFFLED = [2, 0, 3, 1]


def pixels(level):
    """Each level is brighter than the last, so a scale of its own would make them all alike."""
    return np.tile(np.array([0, 100 * (level + 1)], np.uint16), (8, 4))


def mr(level, values=None, **attributes):
    placed = {"ImageOrientationPatient": SAGITTAL, "ImagePositionPatient": [3 * level - 5, 7, 9]}
    named = {"SOPInstanceUID": f"1.9.{level}", "InstanceNumber": 9 - level, "Modality": "MR"}
    return radiograph(pixels(level) if values is None else values, bits=12, **(placed | named | attributes))


def brightest(stack, rendering="shown"):
    return [float(getattr(picture, rendering).max()) for picture in stack.slices]


def test_a_series_is_ordered_by_position_on_one_scale():
    stack = volume([mr(level, WindowCenter=50 * level + 50, WindowWidth=100 * level + 100) for level in SHUFFLED])
    assert stack.sources == tuple((f"1.9.{level}", 0) for level in range(4))
    assert stack.plane == "sagittal"
    assert brightest(stack) == pytest.approx([0.25, 0.5, 0.75, 1])
    assert brightest(stack, "stored") == pytest.approx(np.array([100, 200, 300, 400]) / 4095)


def test_a_window_that_all_slices_share_is_applied():
    stack = volume([mr(level, WindowCenter=100.5, WindowWidth=201) for level in SHUFFLED])
    assert brightest(stack) == pytest.approx([0.5, 1, 1, 1])


def test_a_rescale_of_each_slice_is_applied_to_both_renderings():
    stack = volume([mr(level, pixels(0), RescaleSlope=level + 1, RescaleIntercept=0) for level in SHUFFLED])
    assert brightest(stack) == brightest(stack, "stored") == pytest.approx([0.25, 0.5, 0.75, 1])


@pytest.mark.parametrize(
    ("orientation", "direction", "plane"),
    [
        ([0, -1, 0, 0, 0, -1], [1, 0, 0], "sagittal"),
        ([1, 0, 0, 0, 0, -1], [0, 1, 0], "coronal"),
        ([1, 0, 0, 0, 0.96, 0.28], [0, -0.28, 0.96], "axial"),
        ([0.6896, -0.7242, 0, 0, 0, -1], [0.7242, 0.6896, 0], None),
    ],
)
def test_the_plane_and_its_direction(orientation, direction, plane):
    positions = {level: [round(level * cosine, 4) for cosine in direction] for level in SHUFFLED}
    stack = volume(
        [mr(level, ImageOrientationPatient=orientation, ImagePositionPatient=at) for level, at in positions.items()]
    )
    assert stack.plane == plane
    assert brightest(stack) == sorted(brightest(stack))


def test_an_enhanced_object_is_ordered_by_its_functional_groups():
    dataset = radiograph(
        np.stack([pixels(level) for level in SHUFFLED]),
        SharedFunctionalGroupsSequence=group(PlaneOrientationSequence=group(ImageOrientationPatient=SAGITTAL)),
        PerFrameFunctionalGroupsSequence=[
            group(PlanePositionSequence=group(ImagePositionPatient=[level, 0, 0]))[0] for level in SHUFFLED
        ],
    )
    stack = volume([dataset], least_side=4)
    assert [frame for _, frame in stack.sources] == [1, 3, 0, 2]
    assert [picture.shown.shape for picture in stack.slices] == [(4, 4)] * 4


def test_public_multi_frame_samples():
    assert volume([sample("eCT_Supplemental.dcm")]).plane == "axial"
    plain, compressed = (volume([sample(f"emri_small{name}.dcm")]) for name in ("", "_jpeg_2k_lossless"))
    assert [frame for _, frame in plain.sources] == list(range(10))
    assert brightest(plain) == brightest(compressed)


@pytest.mark.parametrize(
    ("datasets", "reason"),
    [
        ([], "at least two"),
        ([mr(0)], "at least two"),
        ([mr(0), mr(1, SeriesInstanceUID="1.5")], "one series"),
        ([mr(0), mr(1, pixels(1)[:4])], "one size"),
        ([mr(0, PixelSpacing=[1, 1]), mr(1, PixelSpacing=[2, 2])], "one size"),
        ([mr(0), mr(1, ImageOrientationPatient=[1, 0, 0, 0, 1, 0])], "one orientation"),
        ([mr(0), mr(1), mr(1)], "one position"),
        ([mr(0), mr(1), mr(3)], "gap"),
        ([mr(0), mr(1, ImagePositionPatient=None)], "where they lie"),
        ([mr(0), mr(1, PhotometricInterpretation="MONOCHROME1")], "inverted"),
        ([mr(0), mr(1, PixelData=b"\0\0")], "pixel data"),
        ([mr(0, NumberOfFrames=1025)], "1,024 slices"),
        ([mr(0, NumberOfFrames=100, Rows=1024, Columns=1024)], "million voxels"),
    ],
)
def test_what_is_not_one_even_stack_is_refused(datasets, reason):
    with pytest.raises(MalformedInputError, match=reason):
        volume(datasets)


def test_no_more_images_are_taken_than_show_the_limit_is_passed():
    levels = count()
    with pytest.raises(MalformedInputError, match="million voxels"):
        volume(mr(level, Rows=4000, Columns=4000) for level in levels)
    assert next(levels) == 5


def test_a_fault_of_the_source_is_not_taken_for_damage():
    def series():
        yield mr(0)
        raise TemporaryError("The archive did not answer.")

    with pytest.raises(TemporaryError):
        volume(series())
