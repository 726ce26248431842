"""Compares the models' scores with the signed report."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import BaseModel, Field

from radrelay.core.chart import Chart
from radrelay.core.facts import Dismissal, same_exam
from radrelay.core.mappings import Mappings
from radrelay.core.readings import Score, highest_scores
from radrelay.core.results import stable_id
from radrelay.core.second_looks import SecondLook
from radrelay.reporting.labeller import Labeller, affirmed
from radrelay.vocabulary import Phrases, load

_ID_LENGTH = 13


class _Rules(BaseModel, extra="forbid"):
    least_probability: Annotated[float, Field(ge=0, le=1)]
    least_odds_ratio: Annotated[float, Field(ge=1)]
    mentioned_by: dict[str, Phrases]


class SecondLookFinder:
    def __init__(self, mappings: Mappings) -> None:
        self._labeller = Labeller(mappings)
        self._rules = load(mappings, "reporting/second_look.toml", _Rules)

    def find(self, chart: Chart) -> Iterator[SecondLook]:
        oldest_first = sorted((f for f in chart.facts if isinstance(f, Dismissal)), key=lambda f: f.decided_at)
        reports = [fact.event for fact in chart.imaging_reports.values()]
        for study in chart.studies.values():
            exam = study.event.exam
            scores = [score for score in highest_scores(study.readings) if self.is_confident(score)]
            own = [report for report in reports if same_exam(study.event, report)] if scores else []
            # The part of a report that could not be read may mention anything.
            if not own or any(report.unreadable for report in own):
                continue
            for score, denied in self._unmentioned(scores, [report.text for report in own]):
                id_ = _id(chart.patient_key, exam.study_uid, score)
                # The entry may have been dismissed under a key that was since merged into this one.
                dismissals = [d for d in oldest_first if d.second_look_id == _id(d.patient_key, exam.study_uid, score)]
                scored = score.finding, score.label, score.probability, score.threshold
                yield SecondLook(id_, chart.patient_key, exam, *scored, denied, dismissals[-1] if dismissals else None)

    def is_confident(self, score: Score) -> bool:
        probability, threshold = score.probability, score.threshold
        well_past = probability * (1 - threshold) >= self._rules.least_odds_ratio * threshold * (1 - probability)
        return score.flagged and well_past and probability >= self._rules.least_probability

    def _unmentioned(self, scores: Sequence[Score], texts: Sequence[str]) -> Iterator[tuple[Score, bool]]:
        """Each with whether it is denied."""
        known_as = {score.concept: affirmed(self._labeller.label(score.label)) for score in scores}
        unknown = {s.label + ending: s.concept for s in scores if not known_as[s.concept] for ending in ("", "s")}
        mentions = [mention for text in texts for mention in self._labeller.label(text, unknown)]
        stated = affirmed(mentions)
        for score in scores:
            names = {score.concept, score.finding, *known_as[score.concept]}
            near = {other for name in names for other in self._rules.mentioned_by.get(name, ())}
            if (names | near).isdisjoint(stated):
                yield score, any(mention.finding in names for mention in mentions)


def _id(patient_key: str, study_uid: str | None, score: Score) -> str:
    return stable_id("second-look", patient_key, study_uid, score.concept)[:_ID_LENGTH]
