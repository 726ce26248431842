from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import combinations

import pytest

from radrelay.core.examples import Example
from radrelay.core.mappings import Mappings
from radrelay.settings import Settings
from radrelay.store import examples, results
from radrelay.store.database import Database
from radrelay.workflows.corpus import similar_reports

pytestmark = pytest.mark.interop


def test_a_reader_misses_nothing_that_nodes_store_at_once(tmp_path, postgresql):
    sets = list(combinations("abcdefghij", 4))
    with closing(Database(Settings(data_dir=tmp_path, database_url=postgresql))) as database:
        database.migrate()
        similar = similar_reports(database, Mappings())

        def store(terms):
            name = "".join(terms)
            with database.write() as connection:
                results.lock_patients(connection, [name])
                example = Example("own", tuple((term, 1.0) for term in terms), name)
                examples.tally(connection, examples.add(connection, name, {name: example}))
            similar.nearest("", "own")

        with ThreadPoolExecutor(8) as nodes:
            list(nodes.map(store, sets))
        assert len(similar.nearest("", "own", 1000)) == len(sets)
        with database.write() as connection:
            examples.tally(connection, examples.remove(connection, examples.ids_of_patients(connection, ["abcd"])))
        assert len(similar.nearest("", "own", 1000)) == len(sets) - 1
