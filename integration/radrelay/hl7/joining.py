"""One report may take several OBRs: one for each of its sections, or one for each exam that it covers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from radrelay.core.events import Event, ReportEvent
from radrelay.documents import join_distinct

SIGNED = ("final", "corrected")


def one_for_each_report(events: list[Event]) -> list[Event]:
    joined: list[Event] = []
    for patient, run in groupby(events, lambda event: event.patient if isinstance(event, ReportEvent) else None):
        if patient is None:
            joined += run
            continue
        reports = list(_with_sections_joined([event for event in run if isinstance(event, ReportEvent)]))
        last_with_text = max((index for index, report in enumerate(reports) if report.text), default=0)
        joined += [*map(_as_covered, reports[:last_with_text]), *reports[last_with_text:]]
    return joined


def _with_sections_joined(reports: list[ReportEvent]) -> Iterator[ReportEvent]:
    def version(report: ReportEvent) -> tuple[object, ...]:
        return report.exam.accession or object(), report.exam.performed_at, report.status, report.issued_at

    for _, run in groupby(reports, version):
        first, *others = sections = list(run)
        if not others:
            yield first
            continue
        with_text = [section for section in sections if section.text]
        yield replace(
            first,
            text=join_distinct(section.text for section in with_text),
            unreadable=next(filter(None, (section.unreadable for section in sections)), None),
            addendum_only=all(section.addendum_only for section in with_text or sections),
            signs_earlier=all(section.signs_earlier for section in sections),
        )


def _as_covered(report: ReportEvent) -> ReportEvent:
    """An exam whose text stands under a later one counts as unsigned: it then gets no draft, and no lesions twice."""
    is_empty = not (report.text or report.unreadable or report.signs_earlier)
    return replace(report, status="preliminary") if is_empty and report.status in SIGNED else report
