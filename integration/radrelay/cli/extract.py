"""`radrelay extract`: the lung lesions in reports."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from radrelay.cli.inputs import ReportFiles, ReportsArgument
from radrelay.cli.output import JsonOption, print_json, print_table

if TYPE_CHECKING:
    from radrelay.core.lesions import Extraction
    from radrelay.intake.files import Document


def extract(files: ReportsArgument, as_json: JsonOption = False) -> None:
    """Extract the lung lesions from reports, through the LLM if one is configured."""
    from radrelay.lesions.extraction import LesionExtractor
    from radrelay.lesions.labels import as_label, particulars_label
    from radrelay.settings import load_settings

    settings = load_settings()
    reports = ReportFiles(settings, files)
    extractor = LesionExtractor(settings.mappings, settings.chat_client(), settings.rules_dir)
    rows: list[tuple[object, ...]] = []
    for report, extraction in reports.read(extractor.extract):
        if as_json:
            findings = [as_label(lesion, report.text) for lesion in extraction.present]
            line: dict[str, object] = {"id": report.id, "findings": findings, "follow_up": None}
            line |= {"report": particulars_label(extraction.particulars), "fallback": extraction.fallback}
            print_json(line | {"producers": [asdict(producer) for producer in extraction.producers]})
        else:
            rows += _rows(report, extraction)
    if rows:
        print_table(("Report", "Lesion", "From the text"), rows)
    raise typer.Exit(int(reports.failed))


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
