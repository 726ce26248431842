"""`radrelay inspect`: what a message would be taken for."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from radrelay.cli.output import JsonOption, complain, print_json, print_table, print_text
from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Deletion, Event, Ignored, PatientEvent, ReportEvent, StudyEvent, Unusable

if TYPE_CHECKING:
    from radrelay.core.identity import Authorities

_KINDS = {ReportEvent: "report", StudyEvent: "study", PatientEvent: "patient"}
_COLUMNS = ("file", "kind", "patient", "accession", "status", "note")


def inspect(
    files: Annotated[list[str], typer.Argument(help="HL7 v2 messages or batches, FHIR JSON, or folders of them.")],
    as_json: JsonOption = False,
) -> None:
    """Show how each message would be read. Nothing is stored or sent."""
    from radrelay.intake.files import Document, FileReader, file_names
    from radrelay.settings import load_settings

    settings = load_settings()
    reader, authorities = FileReader(settings), settings.authority_map
    lines, failed = [], False
    for name in file_names(files):
        for item in reader.items(name):
            if isinstance(item, MalformedInputError | Document):
                cause = "This is text, not an HL7 v2 message or FHIR JSON." if isinstance(item, Document) else str(item)
                complain(f"{name}: {cause}")
                line, failed = _describe(Ignored(cause), authorities) | {"error": cause}, True
            else:
                first, *others = sorted(
                    item, key=lambda event: (_kind(event) == "ignored", not getattr(event, "text", ""))
                )
                line = _describe(first, authorities) | {"others": [_describe(event, authorities) for event in others]}
            if as_json:
                print_json({"file": name} | line)
            else:
                lines += [{"file": name} | event for event in (line, *line.get("others", ()))]
    if lines:
        print_table([column.capitalize() for column in _COLUMNS], ([line[key] for key in _COLUMNS] for line in lines))
    if len(lines) == 1 and lines[0]["text"]:
        print_text(f"\n{lines[0]['text']}")
    raise typer.Exit(int(failed))


def _kind(event: Event) -> str:
    """A report that is held for a person is a report all the same."""
    return "report" if isinstance(event, Unusable) and event.text else _KINDS.get(type(event), "ignored")


def _describe(event: Event, authorities: "Authorities") -> dict[str, Any]:
    patient, exam = getattr(event, "patient", None), getattr(event, "exam", None)
    best_id = next(iter(authorities.ranked(patient)), None) if patient else None
    note = getattr(event, "reason", None) or getattr(event, "unreadable", None)
    return {
        "kind": _kind(event),
        "patient": best_id.value if best_id else patient and patient.fhir_id,
        "authority": best_id and authorities.canonical(best_id.authority),
        "accession": exam and exam.accession,
        "study_uid": exam and exam.study_uid,
        "procedure": (exam and exam.procedure) or None,
        "status": getattr(event, "status", None),
        "text": getattr(event, "text", None) or None,
        "replaces": [id_.value for prior in getattr(event, "replaces", ()) for id_ in prior.ids],
        "note": f"Deletes {event.reference}." if isinstance(event, Deletion) else note,
    }
