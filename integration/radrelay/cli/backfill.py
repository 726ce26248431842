"""`radrelay import`: backfills an archive of old reports."""

import os
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from radrelay.cli.output import JsonOption, complain, print_json, print_text
from radrelay.core.errors import ConfigurationError, MalformedInputError

_COUNTS = {
    "reports": "Reports imported",
    "already_there": "Already imported",
    "changes": "Merges, updates and deletions",
    "ignored": "Not for us",
    "unreadable": "Unreadable",
}


def import_reports(
    paths: Annotated[list[str], typer.Argument(help="HL7 v2 files or batches, FHIR JSON or NDJSON, or folders.")],
    write_back: Annotated[bool, typer.Option("--write-back", help="Send the results to the destinations too.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Backfill an archive of old reports. Run it again to carry on where it stopped."""
    import structlog
    from rich.console import Console
    from rich.progress import Progress

    from radrelay.intake.files import file_names
    from radrelay.settings import load_settings
    from radrelay.store.database import Database
    from radrelay.workflows.backfill import Backfill

    if missing := [path for path in paths if not Path(path).exists()]:
        raise MalformedInputError(f"There is no file or folder {missing[0]}.")
    settings = load_settings()
    if write_back and not any("lesions" in destination.results for destination in settings.destinations):
        raise ConfigurationError("No destination takes lesions, so --write-back could send nothing.")
    os.umask(0o077)
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigurationError(f"data_dir {settings.data_dir} cannot be written: {error.strerror}.") from error
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())  # faults are reported in our own words

    with closing(Database(settings)) as database:
        database.migrate()
        backfill = Backfill(database, settings, write_back=write_back, on_fault=complain)
        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task("Importing", total=sum(map(_size, file_names(paths))))
            backfill.run(file_names(paths), lambda count: bar.advance(task, count))

    counts = dict.fromkeys(_COUNTS, 0) | dict(backfill.tally)
    if as_json:
        print_json(counts)
    else:
        print_text("\n".join(f"{label}: {counts[name]:,}" for name, label in _COUNTS.items()))
        print_text("The service sends their results." if write_back else "Their results are searchable, and not sent.")
    if counts["unreadable"]:
        raise typer.Exit(1)


def _size(name: str) -> int:
    with suppress(OSError):  # reading it will say what is wrong
        return Path(name).stat().st_size
    return 0
