"""`radrelay second-look`: confident findings that the signed report does not mention."""

import getpass
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.operate import open_database
from radrelay.cli.output import JsonOption, complain, print_json, print_table, print_text
from radrelay.core.errors import MalformedInputError
from radrelay.core.times import iso

if TYPE_CHECKING:
    from radrelay.core.second_looks import SecondLook


def second_look(
    dismiss: Annotated[list[str] | None, typer.Option(metavar="ID", help="Take this entry off the list.")] = None,
    reason: Annotated[str, typer.Option(help="Why it is dismissed.")] = "",
    dismissed: Annotated[bool, typer.Option("--dismissed", help="List the dismissed entries instead.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many of the likeliest.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """List the findings that a model is confident of and the signed report does not mention, or dismiss some."""
    from radrelay.store import second_looks

    if bool(dismiss) != bool(reason.strip()):
        raise MalformedInputError("Give --dismiss and --reason together.")
    if dismiss:
        _dismiss(list(dict.fromkeys(entry_id.strip().lower() for entry_id in dismiss)), reason.strip())
        return
    with open_database().read() as connection:
        entries = second_looks.listed(connection, dismissed=dismissed, limit=limit + 1)
    lines = [_line(entry) for entry in entries[:limit]]
    if as_json:
        for line in lines:
            print_json(line)
    elif lines:
        shown = ("id", "patient", "accession", "label", "probability", "report", *(("reason",) if dismissed else ()))
        print_table([key.capitalize() for key in shown], ([line[key] for key in shown] for line in lines))
    else:
        print_text("No entry has been dismissed." if dismissed else "No finding is waiting for a second look.")
    if len(entries) > limit:
        complain(f"Only the likeliest {limit} are shown. Raise --limit for more.")


def _dismiss(entry_ids: Sequence[str], reason: str) -> None:
    from radrelay.core.facts import Dismissal
    from radrelay.store import second_looks, values
    from radrelay.store.inbox import InboxWriter

    database = open_database()
    dismissals = []
    with database.read() as connection:
        for entry_id in entry_ids:
            entry = second_looks.get(connection, entry_id)
            if entry is None:
                raise MalformedInputError(f"There is no entry {entry_id}. `radrelay second-look` lists them.")
            dismissals.append(Dismissal(entry.id, entry.patient_key, reason, getpass.getuser(), datetime.now(UTC)))
    with closing(InboxWriter(database)) as inbox:
        for dismissal in dismissals:
            inbox.append("dismissal", values.dump(dismissal).encode()).result()
    print_text(f"Dismissals stored: {len(dismissals)}. The service applies them.")


def _line(entry: "SecondLook") -> dict[str, object]:
    exam, dismissal = entry.exam, entry.dismissal
    return {
        "id": entry.id,
        "patient": entry.patient_key,
        "accession": exam.accession,
        "study_uid": exam.study_uid,
        "performed_at": iso(exam.performed_at),
        "finding": entry.finding,
        "label": entry.label,
        "probability": round(entry.probability, 3),
        "threshold": round(entry.threshold, 3),
        "report": "denies it" if entry.denied else "is silent",
        "reason": dismissal and dismissal.reason,
        "dismissed_by": dismissal and dismissal.decided_by,
        "dismissed_at": iso(dismissal.decided_at if dismissal else None),
    }
