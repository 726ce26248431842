"""Commands for whoever runs the service: see what became of a message, and try it again."""

import re
import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.output import JsonOption, print_json, print_table, print_text
from radrelay.core.errors import ConfigurationError, MalformedInputError

if TYPE_CHECKING:
    from radrelay.store.database import Database

State = StrEnum("State", "waiting done ignored rejected parked")


def jobs(
    state: Annotated[State | None, typer.Option(help="Only jobs in this state.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many of the newest.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List recent events, awaited studies and deliveries, with the reason for any that did not go through."""
    from radrelay.store.jobs import recent

    with open_database().read() as connection:
        lines = recent(connection, state and state.value, limit)
    if as_json:
        for line in lines:
            print_json(line | {"created_at": line["created_at"].isoformat()})
    elif lines:
        rows = (
            (
                line["job"],
                f"{line['created_at'].astimezone():%Y-%m-%d %H:%M:%S}",
                line["state"],
                line["about"],
                line["detail"],
            )
            for line in lines
        )
        print_table(("Job", "Created", "State", "About", "Detail"), rows)
    else:
        print_text("No jobs match.")


def message(event: Annotated[str, typer.Argument(help="An event, such as event/12.")]) -> None:
    """Print a stored message as it was received. Redirect it to a file for the exact bytes."""
    from radrelay.store.inbox import body_of

    queue, event_id = _job(event)
    with open_database().read() as connection:
        body = body_of(connection, event_id) if queue == "event" else None
    if body is None:
        raise MalformedInputError(f"{event} is not a stored event. `radrelay jobs` lists them.")
    if not body:
        raise MalformedInputError(f"{event} has no text. That of an update about a patient we do not know is erased.")
    if sys.stdout.isatty():
        print_text("\n".join(body.decode(errors="replace").splitlines()))
    else:
        sys.stdout.buffer.write(body)


def replay(
    job: Annotated[str | None, typer.Argument(help="A job, such as delivery/3. Default: every parked job.")] = None,
) -> None:
    """Queue parked jobs again, once their cause is mended. An ignored event can be named too."""
    from radrelay.store import jobs

    chosen = [_job(job)] if job else [(queue, None) for queue in jobs.QUEUES]
    with open_database().write() as connection:
        count = sum(jobs.replay(connection, jobs.QUEUES[queue], job_id) for queue, job_id in chosen)
    if job and not count:
        raise MalformedInputError(f"{job} is neither a parked job nor an ignored event.")
    print_text(f"Queued again: {count}.")


def _job(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:(event|study|delivery)/)?([0-9]{1,18})", name.lower())
    if match is None:
        raise MalformedInputError(f"{name} is not a job. Write event/12, study/3 or delivery/7.")
    return match[1] or "event", int(match[2])


def open_database() -> "Database":
    from radrelay.settings import load_settings
    from radrelay.store.database import Database

    database = Database(load_settings())
    if database.is_missing:
        raise ConfigurationError(f"There is no database at {database.url.database}. Use the service's own settings.")
    return database
