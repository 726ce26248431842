import threading
from contextlib import closing

import pytest

from radrelay.fhir.search import own_tokens
from radrelay.store import resources, search
from tests.web.harness import Api, observation
from tests.web.reference_search import ZONE, check_random_searches, observations
from tests.web.upgrade import check_upgrade

pytestmark = pytest.mark.interop


def test_search_agrees_with_a_plain_filter(tmp_path, postgresql, monkeypatch):
    with closing(Api(tmp_path, database_url=postgresql, timezone=ZONE)) as api:
        api.store(*(stored := observations(60)))
        check_random_searches(api, stored, 120)
        monkeypatch.setattr(search, "FEW", 0)
        check_random_searches(api, stored, 120)
        api.store({"resourceType": "DiagnosticReport", "id": "r", "result": [{"reference": "Observation/a"}]})
        api.store(observation("a"))
        assert api.ids("DiagnosticReport", "_include=DiagnosticReport:result", "include") == ["a"]
        assert api.ids("Observation", "_id=a&_revinclude=DiagnosticReport:result", "include") == ["r"]


def test_the_upgrade(tmp_path, postgresql):
    check_upgrade(tmp_path, postgresql)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_an_export_waits_for_a_save_that_is_under_way(tmp_path, request, database):
    url = request.getfixturevalue(database) if database == "postgresql" else None
    with closing(Api(tmp_path, database_url=url)) as api:
        manifests = []

        def export():
            manifests.append(api.get(api.http.get("/fhir/$export?_type=Observation").headers["Content-Location"]))

        client = threading.Thread(target=export)
        with api.database.write() as connection:
            resources.save(connection, [(observation("slow"), own_tokens(observation("slow")))])
            client.start()
            client.join(1)
        client.join()
        assert [file["type"] for file in manifests[0]["output"]] == ["Observation"]
