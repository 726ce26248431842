"""`radrelay label` and `radrelay similar`: the findings that reports state, and the examples that they would get."""

from dataclasses import asdict
from typing import Annotated

import typer

from radrelay.cli.inputs import ReportFiles, ReportsArgument
from radrelay.cli.output import JsonOption, print_json, print_table
from radrelay.core.errors import MalformedInputError


def label(files: ReportsArgument, as_json: JsonOption = False) -> None:
    """List the findings that reports state, doubt or deny."""
    from radrelay.reporting.labeller import Labeller
    from radrelay.settings import load_settings

    settings = load_settings()
    labeller, reports = Labeller(settings.mappings), ReportFiles(settings, files)
    rows: list[tuple[object, ...]] = []
    for report, mentions in reports.read(labeller.label):
        findings = [asdict(mention) | {"text": report.text[mention.start : mention.end]} for mention in mentions]
        if as_json:
            print_json({"id": report.id, "findings": findings})
        else:
            rows += [(report.id, each["finding"], each["status"], " ".join(each["text"].split())) for each in findings]
            rows += [] if findings else [(report.id, "No finding named", None, None)]
    if rows:
        print_table(("Report", "Finding", "Status", "From the text"), rows)
    raise typer.Exit(int(reports.failed))


def similar(
    files: ReportsArgument,
    domain: Annotated[str, typer.Option(help="The image domain to take examples from.")] = "chest_xray",
    count: Annotated[int, typer.Option(min=1, max=100, help="How many examples a text.")] = 3,
    as_json: JsonOption = False,
) -> None:
    """Show the example reports that a draft with this text would get: the site's own, and the starting set."""
    from radrelay.reporting.similar import SimilarReports
    from radrelay.settings import load_settings
    from radrelay.store.database import Database
    from radrelay.workflows.corpus import similar_reports

    settings = load_settings()
    database, reports = Database(settings), ReportFiles(settings, files)
    corpus = SimilarReports(settings.mappings) if database.is_missing else similar_reports(database, settings.mappings)
    if not corpus.nearest("", domain, 1):
        raise MalformedInputError(f"There are no examples of {domain}. Name a domain such as chest_xray or knee_xray.")
    rows: list[tuple[object, ...]] = []
    for report, examples in reports.read(lambda text: corpus.nearest(text, domain, count)):
        if as_json:
            print_json({"id": report.id, "examples": examples})
        else:
            rows += [(report.id, example) for example in examples]
    if rows:
        print_table(("Report", "Examples, nearest first"), rows)
    raise typer.Exit(int(reports.failed))
