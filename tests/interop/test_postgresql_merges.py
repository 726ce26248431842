from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest

from radrelay.workflows.backfill import Backfill
from tests.lifecycle.test_any_order import History, summary
from tests.support.messages import oru
from tests.support.relay import Relay

pytestmark = pytest.mark.interop


def test_merges_reports_and_an_import_at_once_neither_deadlock_nor_miss_each_other(tmp_path, postgresql):
    """Nothing is retried here, so a deadlock that PostgreSQL broke would fail the test."""
    histories = {
        f"H{seed:02d}": History(seed, f"H{seed:02d}", [["hl7"], ["fhir"], ["hl7", "fhir"]]) for seed in range(20)
    }
    archive = tmp_path / "archive.hl7"
    with archive.open("w", newline="") as file:
        for stem, history in histories.items():
            person = history.people[0]
            file.write(oru("A 7 mm lung nodule.", person[0], f"{stem}old"))
            history.expected.add((person[-1], f"{stem}old", 7))
    with closing(Relay(tmp_path, database_url=postgresql)) as relay:
        waiting = []
        for history in histories.values():
            waiting += map(relay.store, Random(0).sample(history.messages, len(history.messages)))
        backfill = Backfill(relay.database, relay.settings, write_back=False, on_fault=pytest.fail)
        with ThreadPoolExecutor(8) as pool:
            importing = pool.submit(backfill.run, [str(archive)], lambda _: None)
            assert set(pool.map(relay.work, waiting)) == {"done"}
            importing.result()
        for stem, history in histories.items():
            assert summary(relay.results(stem)) == sorted(history.expected)
