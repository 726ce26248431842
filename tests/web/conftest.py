from contextlib import closing

import pytest

from tests.web.harness import Api


@pytest.fixture
def api(tmp_path):
    with closing(Api(tmp_path)) as api:
        yield api
