from contextlib import closing

import pytest

from radrelay.store import search
from tests.web.harness import Api
from tests.web.reference_search import ZONE, check_random_searches, observations


@pytest.mark.parametrize("few", [0, search.FEW], ids=["walking in order", "from the narrowest criterion"])
def test_search_agrees_with_a_plain_filter(tmp_path, monkeypatch, few):
    monkeypatch.setattr(search, "FEW", few)
    with closing(Api(tmp_path, timezone=ZONE)) as api:
        api.store(*(stored := observations(60)))
        check_random_searches(api, stored, 120)
