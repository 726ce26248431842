"""Which of a patient's reports and readings stand."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from radrelay.core.events import Deletion
from radrelay.core.facts import Fact, ReportFact, StudyFact, StudyKey, standing_studies
from radrelay.core.identity import Authorities
from radrelay.core.lesions import Extraction
from radrelay.core.versions import ReportKey, group_versions, standing_report


@dataclass(frozen=True, slots=True)
class Chart:
    patient_key: str
    facts: Sequence[Fact]
    """The patient's own and those that bear on them, such as a correction that names someone else."""
    reports: Mapping[ReportKey, ReportFact]
    """Signed reports and notes."""
    studies: Mapping[StudyKey, StudyFact]

    @property
    def imaging_reports(self) -> dict[ReportKey, ReportFact]:
        """Without notes and test data."""
        return {key: fact for key, fact in self.reports.items() if not (fact.event.note_id or fact.event.origin.test)}


def read_chart(
    patient_key: str, facts: Sequence[Fact], authorities: Authorities, extract: Callable[[str], Extraction]
) -> Chart:
    """`extract` reads a report together with an addendum that came alone, and must always give the same answer."""
    deletions = [fact for fact in facts if isinstance(fact, Deletion)]
    reports = {
        key: report
        for key, versions in group_versions([f for f in facts if isinstance(f, ReportFact)], authorities).items()
        if (report := standing_report(versions, deletions, extract))
        and authorities.key(report.event.patient) == patient_key
    }
    studies = {
        key: study
        for key, study in standing_studies(facts).items()
        if authorities.key(study.event.patient) == patient_key
    }
    return Chart(patient_key, facts, reports, studies)
