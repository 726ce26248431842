"""The inbox, awaited studies, facts, results, served resources and the outbox."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _create_queue("inbox", _text("format"), _text("digest", unique=True), _required("body", sa.LargeBinary))
    _create_queue(
        "studies",
        _required("inbox_id", _Id, sa.ForeignKey("inbox.id")),
        _text("digest", unique=True),
        _text("event"),
        sa.Column("seen", sa.Text),
        sa.Column("seen_since", sa.DateTime),
    )
    op.create_table(
        "facts",
        sa.Column("id", _Id, primary_key=True),
        _required("inbox_id", _Id, sa.ForeignKey("inbox.id")),
        _text("kind"),
        _text("digest", unique=True),
        *(sa.Column(name, sa.Text, index=True) for name in ("patient_key", "accession", "study_uid", "reference")),
        _text("body"),
    )
    op.create_table("patients", _text("key", primary_key=True), _required("reconciled_at", sa.DateTime))
    op.create_table(
        "results",
        _text("id", primary_key=True),
        _text("patient_key", sa.ForeignKey("patients.key"), index=True),
        _text("revision"),
        _required("awaits_review", sa.Boolean, index=True),
    )
    op.create_table(
        "resources",
        sa.Column("id", _Id, primary_key=True),
        *map(_text, ("type", "fhir_id", "body")),
        sa.UniqueConstraint("type", "fhir_id"),
    )
    op.create_table(
        "resource_tokens",
        _required("resource_id", _Id, sa.ForeignKey("resources.id"), primary_key=True),
        *(_text(name, primary_key=True) for name in ("parameter", "value", "system")),
        sa.Index(None, "parameter", "value"),
        sqlite_with_rowid=False,
    )
    _create_queue(
        "deliveries",
        _text("result_id", sa.ForeignKey("results.id")),
        _text("destination"),
        _required("attempted", sa.Boolean),
        sa.UniqueConstraint("result_id", "destination"),
    )


def _create_queue(name: str, *columns: sa.Column[Any] | sa.Constraint) -> None:
    op.create_table(
        name,
        sa.Column("id", _Id, primary_key=True),
        _text("state"),
        *(_required(counter, sa.Integer) for counter in ("run", "failures")),
        *(_required(moment, sa.DateTime) for moment in ("created_at", "due_at")),
        sa.Column("detail", sa.Text),
        *columns,
        sa.Index(None, "state", "due_at"),
    )


def _required(name: str, *arguments: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *arguments, nullable=False, **options)


def _text(name: str, *arguments: Any, **options: Any) -> sa.Column[Any]:
    return _required(name, sa.Text, *arguments, **options)
