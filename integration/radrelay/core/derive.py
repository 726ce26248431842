"""A patient's results, as a pure function of the facts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from radrelay.core.chart import Chart
from radrelay.core.codes import CodeBook
from radrelay.core.facts import Decision, ReportFact, StudyFact, same_exam
from radrelay.core.histories import History
from radrelay.core.lesion_results import disputed_id, lesion_result
from radrelay.core.lesions import Lesion
from radrelay.core.merges import words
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
    for key, report in chart.reports.items():
        history, lesions = chart.histories[key], report.extraction.present
        if report.event.note_id:
            lesions = [lesion for lesion in lesions if not is_on_record(lesion, report, chart.reports.values())]
        verdict = partial(_verdict, decisions, report, history)
        if result := lesion_result(stable_id("lesions", chart.patient_key, *key), report, lesions, verdict, codes):
            arrivals = {fact.arrival for fact in history.versions if _signs(fact)}
            patient = chart.register.addressee(report.event)
            yield Derived(replace(result, patient=patient, backfilled="live" not in arrivals), arrivals != {"import"})

    for study_key, study in chart.studies.items():
        reported = any(isinstance(fact, ReportFact) and same_exam(study.event, fact.event) for fact in chart.facts)
        # A study that no model covers is on record here, but is not worth a document in the chart.
        attempted = any(reading.scores or reading.failed for reading in study.readings)
        result = _draft_result(stable_id("drafts", chart.patient_key, *study_key), study, codes)
        yield Derived(replace(result, patient=chart.register.addressee(study.event)), attempted and not reported)


def _signs(fact: ReportFact) -> bool:
    return fact.event.status in ("final", "corrected")


def _verdict(decisions: Sequence[Decision], report: ReportFact, history: History, lesion: Lesion) -> bool | None:
    """The newest decision, which may have been made before a merge, or on the other transport's copy of the text."""
    said = report.event.text
    texts = {said, *(fact.event.text for fact in history.versions if words(fact.event.text) == words(said))}
    for decision in reversed(decisions):
        result_ids = [stable_id("lesions", decision.patient_key, *key) for key in history.keys]
        if any(decision.lesion_id == disputed_id(id_, text, lesion) for id_ in result_ids for text in texts):
            return decision.accepted
    return None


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
