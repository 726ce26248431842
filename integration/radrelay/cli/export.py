"""`radrelay export`: the stored results, as files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl

import typer

from radrelay.cli.operate import open_database
from radrelay.cli.output import print_text
from radrelay.core.errors import MalformedInputError


def export(
    target: Annotated[
        Path, typer.Argument(help="A new .csv file for the lesions, or a new or empty folder for FHIR NDJSON.")
    ],
    where: Annotated[
        str | None, typer.Option(help="Only Observations that match this FHIR search, such as 'date=ge2026'.")
    ] = None,
    types: Annotated[
        list[str] | None, typer.Option("--type", help="NDJSON: only this resource type. May be repeated.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(help="NDJSON: only what changed after this time, and what was withdrawn.")
    ] = None,
) -> None:
    """Write the lesions as CSV, or every result as FHIR NDJSON. The files identify patients."""
    from radrelay.core.codes import CodeBook
    from radrelay.fhir.bulk import parse_export
    from radrelay.fhir.filters import Locale
    from radrelay.fhir.queries import parse_filter
    from radrelay.settings import load_settings
    from radrelay.store import exports, resources

    settings, database = load_settings(), open_database()
    locale = Locale(settings.timezone, (str(settings.fhir_url),) if settings.fhir_url else (), settings.authority_map)
    if where == "":
        raise MalformedInputError("--where is empty. Leave it out to export everything.")
    if target.suffix.lower() == ".csv":
        if types or since is not None:
            raise MalformedInputError("--type and --since are for NDJSON. Narrow a CSV with --where.")
        query = parse_filter("Observation", parse_qsl(where, keep_blank_values=True), locale)
        _write(target, exports.lesions_csv(database, query, CodeBook(settings.mappings)))
        return
    if target.suffix.lower() in (".xlsx", ".xls", ".tsv", ".txt", ".json", ".ndjson") and not target.is_dir():
        raise MalformedInputError(f"A {target.suffix} file cannot be written. Name a .csv file or a folder.")
    if where and set(types or ()) - {"Observation"}:
        raise MalformedInputError("--where searches Observations, so it exports no other type.")
    arguments = [("_type", name) for name in types or ()]
    arguments += [("_type", "Observation"), ("_typeFilter", f"Observation?{where}")] if where else []
    asked = parse_export([*arguments, *([] if since is None else [("_since", since)])], locale)
    # Files of an earlier export would pass for part of this one.
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise MalformedInputError(f"{target} is not an empty folder.")
    with database.write() as connection:
        settled = resources.settled_time(connection)
    for suffix, queries, lines in (("", asked.output, exports.ndjson), (".deleted", asked.deleted, exports.deletions)):
        for resource_type, query in queries.items():
            if exports.has_matches(database, query):
                _write(target / f"{resource_type}{suffix}.ndjson", lines(database, query))
    print_text(f"For what changes from now on, export with --since {settled}")


def _write(path: Path, pieces: Iterable[str]) -> None:
    """The file is private to its user, and has its name only once it is whole."""
    if path.exists():
        raise MalformedInputError(f"{path} exists already.")
    partial = path.with_name(f"{path.name}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            file.writelines(piece.encode() for piece in pieces)
        partial.rename(path)
    except OSError as error:
        raise MalformedInputError(f"{path} cannot be written: {error.strerror}.") from error
    print_text(f"Wrote {path}")
