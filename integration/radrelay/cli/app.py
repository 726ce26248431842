"""The `radrelay` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import logging
import sys
from typing import Annotated

import typer

from radrelay.cli import (
    backfill,
    evaluate,
    export,
    extract,
    inspect,
    models,
    operate,
    read,
    reports,
    review,
    rules,
    run,
    second_look,
    study,
    subscribe,
)
from radrelay.cli.output import complain
from radrelay.core.errors import RadrelayError

app = typer.Typer(
    help="Reads imaging events from an EHR and writes back draft reports and coded lung lesions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run.serve,
    run.demo,
    inspect.inspect,
    extract.extract,
    evaluate.evaluate,
    read.read,
    study.study,
    reports.label,
    reports.similar,
    second_look.second_look,
    subscribe.subscribe,
    export.export,
    operate.jobs,
    operate.message,
    operate.replay,
    review.review,
):
    app.command()(command)
app.command("import")(backfill.import_reports)
app.add_typer(models.app, name="models")
app.add_typer(rules.app, name="rules")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"radrelay {version('radrelay')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    logging.getLogger().addHandler(logging.NullHandler())  # libraries log what we report in our own words
    try:
        app(prog_name="radrelay")
    except RadrelayError as error:
        complain(str(error))
        sys.exit(1)
