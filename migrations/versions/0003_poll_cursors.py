"""Polling a FHIR server: its cursors, and the versions that are already in the inbox."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "poll_cursors",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("server", "criteria")),
        *(sa.Column(name, sa.DateTime, nullable=False) for name in ("created_at", "due_at")),
        *(sa.Column(name, sa.DateTime) for name in ("start", "position")),
        sa.Column("fault", sa.Text),
    )
    op.create_table(
        "fhir_versions",
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("noted_at", sa.DateTime, nullable=False, index=True),
    )
