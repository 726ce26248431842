import numpy as np
import pytest
from PIL import Image

from radrelay.core.errors import RadrelayError
from radrelay.models.exports.parity import check_parity


def corner(path):
    return [np.asarray(Image.open(path))[0, :9].mean() / 2.55]


def test_agreement_gives_the_largest_difference():
    difference = check_parity(corner, lambda picture: [100 * picture.shown[0, :9].mean() + 0.01], dicom=False)
    assert difference == pytest.approx(0.01, abs=1e-4)


@pytest.mark.parametrize("error", [0.03, np.nan])
def test_a_difference_fails_the_export(error):
    with pytest.raises(RadrelayError, match="does not match its library"):
        check_parity(corner, lambda picture: [100 * picture.shown[0, :9].mean() + error], dicom=False)


def test_weights_that_ignore_the_picture_prove_nothing():
    with pytest.raises(RadrelayError, match="cannot be checked"):
        check_parity(lambda _: [1.0], lambda _: [1.0], dicom=True)
