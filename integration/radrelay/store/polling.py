"""How far each search has been polled, and which versions of the server's resources the inbox already has."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from radrelay.store.database import upsert
from radrelay.store.tables import UtcTime, metadata

_VERSIONS_KEPT = timedelta(days=7)

cursors = sa.Table(
    "poll_cursors",
    metadata,
    sa.Column("server", sa.Text, primary_key=True),
    sa.Column("criteria", sa.Text, primary_key=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.Column("due_at", UtcTime, nullable=False),
    sa.Column("start", UtcTime),
    sa.Column("position", UtcTime),
    sa.Column("fault", sa.Text),
)

versions = sa.Table(
    "fhir_versions",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("noted_at", UtcTime, nullable=False, index=True),
)


@dataclass(frozen=True, slots=True)
class Cursor:
    server: str
    criteria: str
    created_at: datetime
    due_at: datetime
    start: datetime | None
    """`created_at` by the server's clock. Nothing earlier is ever asked for."""
    position: datetime | None
    """By the server's clock too."""
    fault: str | None


def watch(connection: sa.Connection, server: str, criteria: Collection[str]) -> None:
    """Keeps these searches' cursors and drops the rest, so that one which comes back starts from then."""
    connection.execute(cursors.delete().where((cursors.c.server != server) | cursors.c.criteria.not_in(criteria)))
    now = datetime.now(UTC)
    for search in criteria:
        new = upsert(connection, cursors).values(server=server, criteria=search, created_at=now, due_at=now)
        connection.execute(new.on_conflict_do_nothing())
    prompt(connection)


def prompt(connection: sa.Connection) -> None:
    connection.execute(cursors.update().values(due_at=datetime.now(UTC)))


def all_cursors(connection: sa.Connection) -> list[Cursor]:
    return [Cursor(*row) for row in connection.execute(sa.select(cursors).order_by(cursors.c.criteria))]


def update(connection: sa.Connection, cursor: Cursor, **values: datetime | str | None) -> None:
    chosen = (cursors.c.server == cursor.server) & (cursors.c.criteria == cursor.criteria)
    connection.execute(cursors.update().where(chosen).values(values))


def known(connection: sa.Connection, candidates: Collection[str]) -> set[str]:
    return set(connection.scalars(sa.select(versions.c.version).where(versions.c.version.in_(candidates))))


def note(connection: sa.Connection, new_versions: Collection[str]) -> None:
    """Only for versions that are safely in the inbox."""
    now = datetime.now(UTC)
    connection.execute(versions.delete().where(versions.c.noted_at < now - _VERSIONS_KEPT))
    rows = [{"version": version, "noted_at": now} for version in new_versions]
    connection.execute(upsert(connection, versions).on_conflict_do_nothing(), rows)
