"""Connections to SQLite or PostgreSQL, and bringing the schema up to date."""

import sqlite3
from contextlib import AbstractContextManager
from importlib.resources import files
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from radrelay.core.errors import ConfigurationError
from radrelay.settings import Settings, reveal


class Database:
    def __init__(self, settings: Settings) -> None:
        default = sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / "radrelay.sqlite"))
        try:
            self.url = sa.make_url(reveal(settings.database_url) or default)
        except (sa.exc.ArgumentError, ValueError) as error:
            raise ConfigurationError("database_url is not a URL such as postgresql://user@host/radrelay.") from error
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite and self.url.database not in (None, "", ":memory:"):
            # SQLite takes one writer, and waiting in the pool is quicker than its busy timeout.
            self._writer = sqlite_engine(self.url, pool_size=1)
            self._reader = sqlite_engine(self.url, pool_size=8)
        elif self.url.get_backend_name() in ("postgresql", "postgres"):
            self.url = self.url.set(drivername="postgresql+psycopg")
            self._writer = self._reader = sa.create_engine(self.url, pool_pre_ping=True, hide_parameters=True)
        else:
            raise ConfigurationError("database_url must name a SQLite file or a PostgreSQL database.")

    @property
    def is_missing(self) -> bool:
        """Whether it is a SQLite file that the service has not yet made."""
        return self.is_sqlite and not Path(str(self.url.database)).exists()

    def write(self) -> AbstractContextManager[sa.Connection]:
        """A transaction. Do not open another inside it."""
        return self._writer.begin()

    def read(self) -> sa.Connection:
        return self._reader.connect()

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(files("radrelay.migrations")).replace("%", "%%"))
        try:
            with self.write() as connection:
                if self.is_sqlite:
                    # sqlite3 would run DDL outside any transaction, and a crash would leave half a schema.
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                config.attributes["connection"] = connection
                command.upgrade(config, "head")
        except CommandError as error:
            raise ConfigurationError(f"The database was made by a newer radrelay: {error}") from error
        except sa.exc.DBAPIError as error:
            raise ConfigurationError(f"The database at {self.url} cannot be opened: {error.orig}") from error

    def close(self) -> None:
        self._writer.dispose()
        self._reader.dispose()


def sqlite_engine(url: sa.URL, *, pool_size: int, synchronous: str = "full") -> sa.Engine:
    """A transaction takes the write lock at its first write, and reads before that see the latest commit."""
    arguments = {"timeout": 30, "isolation_level": "IMMEDIATE"}
    engine = sa.create_engine(url, pool_size=pool_size, max_overflow=0, hide_parameters=True, connect_args=arguments)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode = wal", f"synchronous = {synchronous}", "foreign_keys = on"):
            connection.execute(f"pragma {pragma}")

    return engine


def upsert(connection: sa.Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
