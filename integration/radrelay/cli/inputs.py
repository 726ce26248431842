"""The reports in the files that a command is given."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from radrelay.cli.output import complain
from radrelay.core.errors import MalformedInputError
from radrelay.core.events import Ignored, ReportEvent, Unusable

if TYPE_CHECKING:
    from radrelay.intake.files import Document
    from radrelay.settings import Settings

ReportsArgument = Annotated[list[str], typer.Argument(help='Text, HL7 v2, FHIR JSON, or JSON Lines of {"id", "text"}.')]
Made = TypeVar("Made")


class ReportFiles:
    def __init__(self, settings: "Settings", names: Sequence[str]) -> None:
        from radrelay.intake.files import FileReader

        self._reader = FileReader(settings)
        self._names = names
        self.failed = False

    def read(self, make: Callable[[str], Made]) -> "Iterator[tuple[Document, Made]]":
        """Each report with what was made of it. One that fails is left out, as it must not look like a negative."""
        for name in self._names:
            for report in self._reports(name):
                try:
                    if isinstance(report, MalformedInputError):
                        raise report
                    yield report, make(report.text)
                except MalformedInputError as error:
                    complain(f"{name}: {error}")
                    self.failed = True

    def _reports(self, name: str) -> "Iterator[Document | MalformedInputError]":
        from radrelay.intake.files import Document

        for item in self._reader.items(name):
            if not isinstance(item, list):
                yield item
                continue
            for event in item:
                if isinstance(event, ReportEvent) and event.unreadable:
                    yield MalformedInputError(event.unreadable)
                if isinstance(event, ReportEvent | Unusable) and event.text:
                    yield Document((event.exam and event.exam.accession) or name, event.text)
                elif not isinstance(event, ReportEvent) or not event.unreadable:
                    reason = event.reason if isinstance(event, Ignored) else "It has no report text."
                    complain(f"{name}: skipped. {reason}")
