import pytest

from radrelay.imaging.packs import SHIPPED
from tests.support.packs import reader_of


@pytest.fixture(scope="session")
def reader():
    return reader_of(SHIPPED / "starter")
