"""A patient's results, as a pure function of the facts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from radrelay.core.codes import CodeBook
from radrelay.core.events import Deletion
from radrelay.core.facts import (
    Fact,
    ReportFact,
    StudyCancellation,
    StudyFact,
    group_versions,
    has_later_addendum,
    same_exam,
    standing_report,
    standing_study,
)
from radrelay.core.identity import Authorities
from radrelay.core.lesions import Lesion
from radrelay.core.observations import lesion_observation, score_observation
from radrelay.core.readings import highest_scores
from radrelay.core.results import Result, stable_id


@dataclass(frozen=True, slots=True)
class Derived:
    result: Result
    deliverable: bool


def derive_results(
    patient_key: str, facts: Sequence[Fact], authorities: Authorities, codes: CodeBook
) -> Iterator[Derived]:
    """`facts` holds the patient's own and those that bear on them, such as a correction that names someone else."""
    deletions = [fact for fact in facts if isinstance(fact, Deletion)]
    cancellations = [fact for fact in facts if isinstance(fact, StudyCancellation)]
    reports = [fact for fact in facts if isinstance(fact, ReportFact)]
    studies = defaultdict(list)
    for fact in facts:
        if isinstance(fact, StudyFact):
            studies[fact.event.origin.test, fact.event.exam.study_uid].append(fact)

    for key, versions in group_versions(reports, authorities).items():
        report = standing_report(versions, deletions)
        if report and authorities.key(report.event.patient) == patient_key:
            lesions = [lesion for lesion in report.extraction.lesions if lesion.present]
            if lesions:
                cautions = list(_cautions(report, versions, lesions))
                result_id = stable_id("lesions", patient_key, *key)
                yield Derived(_lesion_result(result_id, report, lesions, cautions, codes), deliverable=True)

    for study_key, readings in studies.items():
        study = standing_study(readings, cancellations, deletions)
        if study and authorities.key(study.event.patient) == patient_key:
            reported = any(same_exam(study.event, fact.event) for fact in reports)
            # A study that no model covers is on record here, but is not worth a document in the chart.
            attempted = any(reading.scores or reading.failed for reading in study.readings)
            result = _draft_result(stable_id("drafts", patient_key, *study_key), study, codes)
            yield Derived(result, attempted and not reported)


def _cautions(report: ReportFact, versions: Sequence[ReportFact], lesions: Sequence[Lesion]) -> Iterator[str]:
    if withheld := sum(bool(lesion.disputes) for lesion in lesions):
        yield f"Lesions withheld for review, as the extractors disagree: {withheld}. Read the source report."
    if has_later_addendum(report, versions):
        yield "A later addendum was not applied. Read the source report."
    if report.event.unreadable:
        yield "An attachment could not be read. Read the source report."
    if report.extraction.fallback:
        yield f"Note: {report.extraction.fallback.rstrip('.')}."
    elif any(producer.kind == "llm" for producer in report.extraction.producers):
        yield "Note: an LLM read the report too, and its answer was checked against the text."


def _lesion_result(
    result_id: str, report: ReportFact, lesions: Sequence[Lesion], cautions: Sequence[str], codes: CodeBook
) -> Result:
    event, extraction = report.event, report.extraction
    agreed = [lesion for lesion in lesions if not lesion.disputes]
    lines = [
        "Lung lesions extracted by software from a signed report. Not reviewed by a person.",
        *(f"{number}. {describe(lesion)}" for number, lesion in enumerate(agreed, 1)),
        *cautions,
    ]
    return Result(
        id=result_id,
        kind="lesions",
        code=codes["report.lesions"],
        patient=event.patient,
        exam=replace(event.exam, performed_at=event.exam.performed_at or event.issued_at),
        source=event.origin.reference,
        text="\n".join(lines),
        observations=tuple(
            lesion_observation(number, lesion, event.text, extraction.producers[0], codes)
            for number, lesion in enumerate(agreed, 1)
        ),
        producers=extraction.producers,
        test=event.origin.test,
    )


def describe(lesion: Lesion) -> str:
    """One line for a person, such as `Nodule, RUL, 8 mm, solid, spiculated`."""
    site = lesion.lobe or lesion.laterality
    single = lesion.count.value == 1
    descriptors = (lesion.solidity, lesion.margin, lesion.calcification, lesion.cavitation, lesion.change)
    parts = [
        lesion.lesion_type.value.capitalize() + ("" if single else f" ({lesion.count.value})"),
        site and site.value,
        lesion.size_mm and f"{'' if single else 'up to '}{lesion.size_mm.value:g} mm",
        *(stated and stated.value for stated in descriptors),
        lesion.prior_size_mm and f"was {lesion.prior_size_mm.value:g} mm",
        lesion.suv and f"SUV {lesion.suv.value:g}",
        lesion.certainty and lesion.certainty.value,
    ]
    return ", ".join(part for part in parts if part)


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
            score_observation(score, model_of[score], codes)
            for score in highest_scores(study.readings)
            if score.assessed
        ),
        producers=tuple(dict.fromkeys((*model_of.values(), *study.draft.producers))),
        test=study.event.origin.test,
    )
