"""The second-look list as it stands."""

from collections.abc import Iterable

import sqlalchemy as sa

from radrelay.core.second_looks import SecondLook
from radrelay.store import values
from radrelay.store.tables import second_looks


def replace(connection: sa.Connection, patient_key: str, entries: Iterable[SecondLook]) -> None:
    connection.execute(second_looks.delete().where(second_looks.c.patient_key == patient_key))
    for entry in entries:
        row = {"id": entry.id, "patient_key": patient_key, "dismissed": entry.dismissal is not None}
        connection.execute(second_looks.insert(), row | {"probability": entry.probability, "body": values.dump(entry)})


def listed(connection: sa.Connection, *, dismissed: bool, limit: int) -> list[SecondLook]:
    """The likeliest first."""
    chosen = sa.select(second_looks.c.body).where(second_looks.c.dismissed == dismissed)
    ordered = chosen.order_by(second_looks.c.probability.desc(), second_looks.c.id.desc())
    return [values.load(SecondLook, body) for body in connection.scalars(ordered.limit(limit))]


def get(connection: sa.Connection, entry_id: str) -> SecondLook | None:
    body = connection.scalar(sa.select(second_looks.c.body).where(second_looks.c.id == entry_id))
    return values.load(SecondLook, body) if body else None
