"""Alembic's entry point. `radrelay serve` passes it an open connection."""

from alembic import context

from radrelay.store import polling  # noqa: F401  (it adds its tables to the metadata)
from radrelay.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
