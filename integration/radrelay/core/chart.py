"""Which of a patient's reports and readings stand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from radrelay.core.events import Deletion
from radrelay.core.facts import Fact, ReportFact, StudyFact, StudyKey, standing_studies
from radrelay.core.histories import History, ReportKey, histories
from radrelay.core.lesions import Extraction
from radrelay.core.register import Register
from radrelay.core.versions import standing_report


@dataclass(frozen=True, slots=True)
class Chart:
    """Its facts keep the identifiers and the name that they came with; `register` gives the present ones."""

    patient_key: str
    facts: Sequence[Fact]
    """The patient's own and those that bear on them, such as a correction that names someone else; perhaps more."""
    register: Register
    reports: dict[ReportKey, ReportFact] = field(default_factory=dict)
    """Signed reports and notes."""
    histories: dict[ReportKey, History] = field(default_factory=dict)
    studies: dict[StudyKey, StudyFact] = field(default_factory=dict)

    @property
    def imaging_reports(self) -> dict[ReportKey, ReportFact]:
        """Without notes and test data."""
        return {key: fact for key, fact in self.reports.items() if not (fact.event.note_id or fact.event.origin.test)}


def read_charts(
    patient_keys: Iterable[str], facts: Sequence[Fact], register: Register, extract: Callable[[str], Extraction]
) -> list[Chart]:
    """One for each key, and empty where the key is retired.

    `extract` reads a report together with an addendum that came alone, and must always give the same answer.
    """
    charts = {key: Chart(key, facts, register) for key in patient_keys}
    deletions = [fact for fact in facts if isinstance(fact, Deletion)]
    for history in histories([fact for fact in facts if isinstance(fact, ReportFact)], register):
        report = standing_report(history, deletions, register, extract)
        if report and (chart := charts.get(register.key(report.event))):
            chart.reports[history.keys[0]] = report
            chart.histories[history.keys[0]] = history
    for key, study in standing_studies(facts, register.may_be_one).items():
        if chart := charts.get(register.key(study.event)):
            chart.studies[key] = study
    return list(charts.values())
