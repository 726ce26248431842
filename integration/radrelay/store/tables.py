"""The schema. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

_Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")  # SQLite numbers rows only in an INTEGER key


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no zone, so both databases hold UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _queue(name: str, *columns: sa.Column[Any] | sa.Constraint) -> sa.Table:
    """A table whose rows are jobs; `store.jobs` moves them on."""
    return sa.Table(
        name,
        metadata,
        sa.Column("id", _Id, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("run", sa.Integer, nullable=False, default=0),
        sa.Column("failures", sa.Integer, nullable=False, default=0),
        sa.Column("created_at", UtcTime, nullable=False),
        sa.Column("due_at", UtcTime, nullable=False),
        sa.Column("detail", sa.Text),
        *columns,
        sa.Index(None, "state", "due_at"),
    )


inbox = _queue(
    "inbox",
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("body", sa.LargeBinary, nullable=False),
)

studies = _queue(
    "studies",
    sa.Column("inbox_id", sa.ForeignKey("inbox.id"), nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("seen", sa.Text),
    sa.Column("seen_since", UtcTime),
)

facts = sa.Table(
    "facts",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    sa.Column("inbox_id", sa.ForeignKey("inbox.id"), nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("patient_key", sa.Text, index=True),
    sa.Column("accession", sa.Text, index=True),
    sa.Column("study_uid", sa.Text, index=True),
    sa.Column("reference", sa.Text, index=True),
    sa.Column("body", sa.Text, nullable=False),
)

patients = sa.Table(
    "patients",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("reconciled_at", UtcTime, nullable=False),
)

results = sa.Table(
    "results",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("patient_key", sa.ForeignKey("patients.key"), nullable=False, index=True),
    sa.Column("revision", sa.Text, nullable=False),
    sa.Column("awaits_review", sa.Boolean, nullable=False, index=True),
)

examples = sa.Table(
    "examples",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("patient_key", sa.ForeignKey("patients.key"), nullable=False, index=True),
    sa.Column("domain", sa.Text, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Index(None, "domain", "terms", "id"),
)

example_tallies = sa.Table(
    "example_tallies",
    metadata,
    sa.Column("domain", sa.Text, primary_key=True),
    sa.Column("terms", sa.Text, primary_key=True),
    sa.Column("reports", sa.Integer, nullable=False),
    sa.Column("version", sa.BigInteger, nullable=False, index=True),
)

second_looks = sa.Table(
    "second_looks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("patient_key", sa.ForeignKey("patients.key"), nullable=False, index=True),
    sa.Column("dismissed", sa.Boolean, nullable=False),
    sa.Column("probability", sa.Double, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index(None, "dismissed", "probability", "id"),
)

resources = sa.Table(
    "resources",
    metadata,
    sa.Column("id", _Id, primary_key=True),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("fhir_id", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("digest", sa.Text),
    sa.UniqueConstraint("type", "fhir_id"),
    sa.Index(None, "type", "id"),
)

resource_tokens = sa.Table(
    "resource_tokens",
    metadata,
    sa.Column("resource_id", sa.ForeignKey("resources.id"), primary_key=True),
    sa.Column("parameter", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
    sa.Column("system", sa.Text, primary_key=True),
    sa.Index(None, "parameter", "value", "system", "resource_id"),
    sqlite_with_rowid=False,
)

# Only a date has two ends. Were sizes in the index of ends too, PostgreSQL would search them by the wrong one.
_DATES = sa.text("high > low")

resource_spans = sa.Table(
    "resource_spans",
    metadata,
    sa.Column("resource_id", sa.ForeignKey("resources.id"), primary_key=True),
    sa.Column("parameter", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, primary_key=True),
    sa.Column("system", sa.Text, primary_key=True),
    sa.Column("unit", sa.Text, primary_key=True),
    sa.Column("low", sa.Double, primary_key=True),
    sa.Column("high", sa.Double, nullable=False),
    sa.Index("ix_resource_spans_low", "parameter", "value", "low", "resource_id", "unit", "system", "high"),
    sa.Index("ix_resource_spans_high", "parameter", "value", "high", sqlite_where=_DATES, postgresql_where=_DATES),
    sqlite_with_rowid=False,
)

exports = sa.Table(
    "exports",
    metadata,
    sa.Column("id", sa.Uuid, primary_key=True),
    sa.Column("expires_at", UtcTime, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

deliveries = _queue(
    "deliveries",
    sa.Column("result_id", sa.ForeignKey("results.id"), nullable=False),
    sa.Column("destination", sa.Text, nullable=False),
    sa.Column("attempted", sa.Boolean, nullable=False, default=False),
    sa.UniqueConstraint("result_id", "destination"),
)
