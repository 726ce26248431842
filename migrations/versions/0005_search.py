"""Search by date and size, bulk exports, and a new index of the resources that are already stored."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from radrelay.fhir.search import PATIENT_IDENTIFIER, index_spans, own_tokens

revision = "0005"
down_revision = "0004"

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_DATES = sa.text("high > low")


def upgrade() -> None:
    op.add_column("resources", sa.Column("digest", sa.Text))
    op.create_index("ix_resources_type_id", "resources", ["type", "id"])
    spans = op.create_table(
        "resource_spans",
        sa.Column("resource_id", _Id, sa.ForeignKey("resources.id"), primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("parameter", "value", "system", "unit")),
        sa.Column("low", sa.Double, primary_key=True),
        sa.Column("high", sa.Double, nullable=False),
        sa.Index("ix_resource_spans_low", "parameter", "value", "low", "resource_id", "unit", "system", "high"),
        sa.Index("ix_resource_spans_high", "parameter", "value", "high", sqlite_where=_DATES, postgresql_where=_DATES),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "exports",
        sa.Column("id", sa.Uuid, primary_key=True),
        sa.Column("expires_at", sa.DateTime, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.drop_index("ix_resource_tokens_parameter_value")
    _index_again(spans)
    columns = ["parameter", "value", "system", "resource_id"]
    op.create_index(f"ix_resource_tokens_{'_'.join(columns)}", "resource_tokens", columns)


def _index_again(spans: sa.Table) -> None:
    connection, now = op.get_bind(), datetime.now(UTC).isoformat(timespec="microseconds")
    resources = sa.table("resources", sa.column("id", _Id), sa.column("body"))
    tokens = sa.table("resource_tokens", *map(sa.column, ("resource_id", "parameter", "system", "value")))
    rewrite = resources.update().where(resources.c.id == sa.bindparam("row")).values(body=sa.bindparam("text"))
    # A patient's other identifiers are in the index alone, so those rows stay.
    connection.execute(tokens.delete().where(tokens.c.parameter != PATIENT_IDENTIFIER))
    batch, last = sa.select(resources).order_by(resources.c.id).limit(500), 0
    while rows := connection.execute(batch.where(resources.c.id > last)).all():
        stored = {row.id: json.loads(row.body) for row in rows}
        for resource in stored.values():
            resource.setdefault("meta", {})["lastUpdated"] = now
        connection.execute(rewrite, [{"row": row, "text": json.dumps(resource)} for row, resource in stored.items()])
        for table, index in ((tokens, own_tokens), (spans, index_spans)):
            entries = [
                entry._asdict() | {"resource_id": row}
                for row, resource in stored.items()
                for entry in index(resource)
                if entry.parameter != PATIENT_IDENTIFIER
            ]
            connection.execute(table.insert(), entries)
        last = rows[-1].id
