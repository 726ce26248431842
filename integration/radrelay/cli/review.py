"""`radrelay review`: lesions that are kept out of the EHR until a person decides."""

import getpass
from contextlib import closing
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Annotated, Any

import typer

from radrelay.cli.operate import open_database
from radrelay.cli.output import JsonOption, print_json, print_table, print_text
from radrelay.core.errors import MalformedInputError


def review(
    accept: Annotated[list[str] | None, typer.Option(metavar="ID", help="Send this lesion as it is shown.")] = None,
    reject: Annotated[list[str] | None, typer.Option(metavar="ID", help="Never send this lesion.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the lesions whose reading is disputed, or decide on some."""
    from radrelay.core.facts import Decision
    from radrelay.store import results, values
    from radrelay.store.inbox import InboxWriter

    database = open_database()
    with database.read() as connection:
        waiting: dict[str, dict[str, Any]] = {
            lesion.id: {"patient": patient_key, "accession": result.exam.accession or result.note_id} | asdict(lesion)
            for patient_key, result in results.awaiting_review(connection)
            for lesion in result.withheld
        }
    decided = dict.fromkeys(accept or (), True) | dict.fromkeys(reject or (), False)
    if both := set(accept or ()) & set(reject or ()):
        raise MalformedInputError(f"{min(both)} is both accepted and rejected.")
    if unknown := decided.keys() - waiting.keys():
        raise MalformedInputError(f"No lesion {min(unknown)} is waiting. `radrelay review` lists them.")
    if decided:
        with closing(InboxWriter(database)) as inbox:
            for lesion_id, accepted in decided.items():
                patient_key = waiting[lesion_id]["patient"]
                decision = Decision(lesion_id, patient_key, accepted, getpass.getuser(), datetime.now(UTC))
                inbox.append("decision", values.dump(decision).encode()).result()
        print_text(f"Decisions stored: {len(decided)}. The service applies them.")
    elif as_json:
        for line in waiting.values():
            print_json(line)
    elif waiting:
        shown = ("id", "patient", "accession", "reading", "quote")
        rows = ([*(line[key] for key in shown), "\n".join(line["disputes"])] for line in waiting.values())
        print_table(("Id", "Patient", "Accession", "Our reading", "The report says", "Disputed because"), rows)
    else:
        print_text("No lesion is waiting for review.")
