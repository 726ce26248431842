from contextlib import closing
from importlib import import_module
from pkgutil import iter_modules

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from radrelay import store
from radrelay.core.errors import ConfigurationError, RefusedError, TemporaryError
from radrelay.settings import Settings
from radrelay.store import jobs
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.store.tables import inbox, metadata


@pytest.fixture
def database(tmp_path):
    with closing(Database(Settings(data_dir=tmp_path, database_url=None))) as database:
        database.migrate()
        with closing(InboxWriter(database)) as writer:
            writer.append("hl7", b"message").result()
        yield database


def row(database):
    with database.read() as connection:
        return connection.execute(sa.select(inbox)).one()


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    for module in iter_modules(store.__path__):  # each defines its own tables
        import_module(f"{store.__name__}.{module.name}")
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(database):
    with database.write() as connection:
        connection.exec_driver_sql("update alembic_version set version_num = '9999'")
    with pytest.raises(ConfigurationError, match="newer"):
        database.migrate()


@pytest.mark.parametrize(
    ("error", "states"),
    [
        (TemporaryError("down"), ["waiting"] * 4),
        (RefusedError("no"), ["parked"]),
        (KeyError("bug"), ["waiting", "waiting", "parked"]),
    ],
)
def test_what_a_failure_does_to_a_job(database, error, states):
    for run, state in enumerate(states):
        jobs.fail(database, jobs.Job("event", 1, run), error)
        assert row(database).state == state


def test_a_run_that_has_ended_changes_nothing(database):
    job = jobs.Job("event", 1, 0)
    with database.write() as connection:
        jobs.finish(connection, job, "done")
    jobs.fail(database, job, RefusedError("late"))
    assert row(database).state == "done"
