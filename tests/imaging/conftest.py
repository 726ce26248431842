import pytest

from radrelay.imaging.reader import ImageReader


@pytest.fixture(scope="session")
def reader():
    return ImageReader()
