import pytest

from radrelay.core.mappings import Mappings
from radrelay.lesions.extraction import LesionExtractor


@pytest.fixture(scope="session")
def extractor():
    return LesionExtractor(Mappings())
