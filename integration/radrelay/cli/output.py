"""Printing. Whatever came from a file or a message stays text: never markup, never a terminal escape."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, TypeVar

import typer

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]

Item = TypeVar("Item")

_PRINTABLE = {code: " " for code in (*range(32), *range(127, 160)) if code != ord("\n")}


def print_json(line: Mapping[str, object]) -> None:
    print(json.dumps(line, default=str))


def print_text(text: str) -> None:
    print(text.translate(_PRINTABLE), flush=True)


def complain(message: str) -> None:
    print(f"radrelay: {message.translate(_PRINTABLE)}", file=sys.stderr)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, show_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell).translate(_PRINTABLE)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 160).print(table)


def with_progress(items: Iterable[Item], name: str, total: int | None = None) -> Iterable[Item]:
    """`total` is for items that have no length."""
    from rich.console import Console
    from rich.progress import track

    return track(items, name, total, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
