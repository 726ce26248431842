"""`radrelay extract`: the lung lesions in reports."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.output import JsonOption, complain, print_json, print_table
from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Ignored, ReportEvent, Unusable

if TYPE_CHECKING:
    from radrelay.core.lesions import Extraction
    from radrelay.intake.files import Document, FileReader


def extract(
    files: Annotated[list[str], typer.Argument(help='Text, HL7 v2, FHIR JSON, or JSON Lines of {"id", "text"}.')],
    as_json: JsonOption = False,
) -> None:
    """Extract the lung lesions from reports, through the LLM if one is configured."""
    from radrelay.intake.files import FileReader
    from radrelay.lesions.extraction import LesionExtractor
    from radrelay.lesions.labels import as_label, particulars_label
    from radrelay.settings import load_settings

    settings = load_settings()
    reader, extractor = (
        FileReader(settings),
        LesionExtractor(settings.mappings, settings.chat_client(), settings.rules_dir),
    )
    rows: list[tuple[object, ...]] = []
    failed = False
    for name in files:
        for report in _reports(reader, name):
            try:
                if isinstance(report, MalformedInputError):
                    raise report
                extraction = extractor.extract(report.text)
            except MalformedInputError as error:
                # No line is printed, as a report that was not read must not look like one without lesions.
                complain(f"{name}: {error}")
                failed = True
                continue
            if as_json:
                findings = [as_label(lesion, report.text) for lesion in extraction.present]
                line: dict[str, object] = {"id": report.id, "findings": findings, "follow_up": None}
                line |= {"report": particulars_label(extraction.particulars), "fallback": extraction.fallback}
                print_json(line | {"producers": [asdict(producer) for producer in extraction.producers]})
            else:
                rows += _rows(report, extraction)
    if rows:
        print_table(("Report", "Lesion", "From the text"), rows)
    raise typer.Exit(int(failed))


def _reports(reader: "FileReader", name: str) -> "Iterator[Document | MalformedInputError]":
    from radrelay.intake.files import Document

    for item in reader.items(name):
        if not isinstance(item, list):
            yield item
            continue
        for event in item:
            if isinstance(event, ReportEvent) and event.unreadable:
                yield MalformedInputError(event.unreadable)
            if isinstance(event, ReportEvent | Unusable) and event.text:
                yield Document((event.exam and event.exam.accession) or name, event.text)
            elif not isinstance(event, ReportEvent) or not event.unreadable:
                complain(f"{name}: skipped. {event.reason if isinstance(event, Ignored) else 'It has no report text.'}")


def _rows(report: "Document", extraction: "Extraction") -> Iterator[tuple[object, ...]]:
    from radrelay.core.lesion_results import describe

    present = extraction.present
    for lesion in present:
        disputes = "".join(f"\nDisputed: {dispute}" for dispute in lesion.disputes)
        yield report.id, describe(lesion) + disputes, " ".join(lesion.quote.of(report.text).split())
    for advice in extraction.particulars.recommendations:
        yield report.id, "Recommendation", advice.value
    if not present:
        yield report.id, "No lung lesion extracted", None
    if extraction.fallback:
        yield report.id, f"Note: {extraction.fallback}", None
