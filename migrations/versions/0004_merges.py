"""The other patient keys that a fact names, by which merges are found; and an index for each destination's queue."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    fact_keys = op.create_table(
        "fact_keys",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column(
            "fact_id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), sa.ForeignKey("facts.id"), primary_key=True
        ),
    )
    op.create_index("ix_deliveries_destination_state_due_at", "deliveries", ["destination", "state", "due_at"])

    connection = op.get_bind()
    named = []
    for fact_id, own_key, body in connection.execute(sa.text(_ABOUT_EXAMS).execution_options(yield_per=1000)):
        fhir_id = json.loads(body)["event"]["patient"]["fhir_id"]
        if fhir_id and (key := f"Patient/{fhir_id}") != own_key:
            named.append({"key": key, "fact_id": fact_id})
    op.bulk_insert(fact_keys, named)
    # Merges used to be passed over. Ordinary updates are among these too, and are read as any other.
    op.execute(_PASSED_OVER)


_ABOUT_EXAMS = "select id, patient_key, body from facts where kind in ('report', 'study', 'study-cancellation')"
_PASSED_OVER = """
    update inbox set state = 'waiting', run = run + 1, detail = null
    where state = 'ignored' and detail = 'Patient updates and merges are not applied.'
"""
