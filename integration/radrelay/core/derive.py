"""A patient's results, as a pure function of the facts."""

from collections.abc import Iterator
from dataclasses import dataclass

from radrelay.core.chart import Chart
from radrelay.core.codes import CodeBook
from radrelay.core.facts import Decision, ReportFact, StudyFact, same_exam
from radrelay.core.lesion_results import lesion_result
from radrelay.core.observations import score_observation
from radrelay.core.quoted import is_on_record
from radrelay.core.readings import highest_scores
from radrelay.core.results import Result, stable_id
from radrelay.core.times import iso


@dataclass(frozen=True, slots=True)
class Derived:
    result: Result
    deliverable: bool


def derive_results(chart: Chart, codes: CodeBook) -> Iterator[Derived]:
    decisions = sorted((fact for fact in chart.facts if isinstance(fact, Decision)), key=lambda fact: fact.decided_at)
    accepted = {decision.lesion_id: decision.accepted for decision in decisions}
    for key, report in chart.reports.items():
        lesions = report.extraction.present
        if report.event.note_id:
            lesions = [lesion for lesion in lesions if not is_on_record(lesion, report, chart.reports.values())]
        result_id = stable_id("lesions", chart.patient_key, *key)
        if result := lesion_result(result_id, report, lesions, accepted, codes):
            yield Derived(result, deliverable=True)

    for study_key, study in chart.studies.items():
        reported = any(isinstance(fact, ReportFact) and same_exam(study.event, fact.event) for fact in chart.facts)
        # A study that no model covers is on record here, but is not worth a document in the chart.
        attempted = any(reading.scores or reading.failed for reading in study.readings)
        result = _draft_result(stable_id("drafts", chart.patient_key, *study_key), study, codes)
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
