"""A patient's results, as a pure function of the facts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from radrelay.core.codes import CodeBook
from radrelay.core.events import Deletion
from radrelay.core.facts import (
    Decision,
    Fact,
    ReportFact,
    StudyCancellation,
    StudyFact,
    same_exam,
    standing_study,
)
from radrelay.core.identity import Authorities
from radrelay.core.lesion_results import lesion_result
from radrelay.core.lesions import Extraction
from radrelay.core.observations import score_observation
from radrelay.core.quoted import is_on_record
from radrelay.core.readings import highest_scores
from radrelay.core.results import Result, stable_id
from radrelay.core.times import iso
from radrelay.core.versions import group_versions, standing_report


@dataclass(frozen=True, slots=True)
class Derived:
    result: Result
    deliverable: bool


def derive_results(
    patient_key: str,
    facts: Sequence[Fact],
    authorities: Authorities,
    codes: CodeBook,
    extract: Callable[[str], Extraction],
) -> Iterator[Derived]:
    """`facts` holds the patient's own and those that bear on them, such as a correction that names someone else.

    `extract` reads a report together with an addendum that came alone, and must always give the same answer.
    """
    deletions = [fact for fact in facts if isinstance(fact, Deletion)]
    cancellations = [fact for fact in facts if isinstance(fact, StudyCancellation)]
    reports = [fact for fact in facts if isinstance(fact, ReportFact)]
    studies = defaultdict(list)
    for fact in facts:
        if isinstance(fact, StudyFact):
            studies[fact.event.origin.test, fact.event.exam.study_uid].append(fact)

    decisions = sorted((fact for fact in facts if isinstance(fact, Decision)), key=lambda fact: fact.decided_at)
    accepted = {decision.lesion_id: decision.accepted for decision in decisions}
    standing = {
        key: report
        for key, versions in group_versions(reports, authorities).items()
        if (report := standing_report(versions, deletions, extract))
        and authorities.key(report.event.patient) == patient_key
    }
    for key, report in standing.items():
        lesions = report.extraction.present
        if report.event.note_id:
            lesions = [lesion for lesion in lesions if not is_on_record(lesion, report, standing.values())]
        result_id = stable_id("lesions", patient_key, *key)
        if result := lesion_result(result_id, report, lesions, accepted, codes):
            yield Derived(result, deliverable=True)

    for study_key, readings in studies.items():
        study = standing_study(readings, cancellations, deletions)
        if study and authorities.key(study.event.patient) == patient_key:
            reported = any(same_exam(study.event, fact.event) for fact in reports)
            # A study that no model covers is on record here, but is not worth a document in the chart.
            attempted = any(reading.scores or reading.failed for reading in study.readings)
            result = _draft_result(stable_id("drafts", patient_key, *study_key), study, codes)
            yield Derived(result, attempted and not reported)


def _draft_result(result_id: str, study: StudyFact, codes: CodeBook) -> Result:
    model_of = {score: reading.model for reading in study.readings if reading.model for score in reading.scores}
    return Result(
        id=result_id,
        kind="drafts",
        code=codes["report.drafts"],
        patient=study.event.patient,
        exam=study.event.exam,
        source=study.event.origin.reference,
        text=study.draft.text,
        observations=tuple(
            score_observation(score, iso(study.event.exam.performed_at), model_of[score], codes)
            for score in highest_scores(study.readings)
            if score.assessed
        ),
        producers=tuple(dict.fromkeys((*model_of.values(), *study.draft.producers))),
        test=study.event.origin.test,
    )
