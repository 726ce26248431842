"""Signed reports as examples for drafting, and the second-look list."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "examples",
        *_of_a_patient(),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("domain", "terms", "text")),
        sa.Index(None, "domain", "terms", "id"),
    )
    op.create_table(
        "example_tallies",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("domain", "terms")),
        sa.Column("reports", sa.Integer, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "second_looks",
        *_of_a_patient(),
        sa.Column("dismissed", sa.Boolean, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Index(None, "dismissed", "probability", "id"),
    )


def _of_a_patient() -> tuple[sa.Column[Any], ...]:
    return (
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("patient_key", sa.Text, sa.ForeignKey("patients.key"), nullable=False, index=True),
    )
