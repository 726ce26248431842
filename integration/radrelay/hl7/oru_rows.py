"""Which OBXs a revision has. A receiver matches each to an earlier one by its code and sub-id (OBX-3 and OBX-4)."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from radrelay.core.codes import CodeBook, Concept
from radrelay.core.producers import Producer
from radrelay.core.results import Observation, Quantity, Revision

Value = Concept | Quantity | int | str

# The old text is not repeated: it may be another patient's, and a receiver may show it whatever its status.
_WITHDRAWN = "WITHDRAWN. Disregard this machine-made result: its source was cancelled, corrected or filed elsewhere."


class Row(NamedTuple):
    code: Concept
    value: Value
    status: str
    sub_id: str = ""
    observed_at: str | None = None
    producer: Producer | None = None
    abnormal: bool = False
    """False says nothing: we never call a study normal."""
    actionability: Concept | None = None


def rows_of(revision: Revision, status: str, codes: CodeBook) -> list[Row]:
    """The study, the text, each observation's rows, and then what earlier revisions had and this one lacks."""
    result = revision.result
    status = "W" if revision.withdrawn else status
    ever = (*revision.earlier, *result.observations)
    # A lesion has the number that the text gives it. Any other finding keeps the place that it first had.
    numbers = {
        key: key.removeprefix("lesion-") if result.kind == "lesions" else str(place)
        for place, key in enumerate(dict.fromkeys(observation.key for observation in ever), 1)
    }

    def coded(observations: Iterable[Observation], status: str) -> dict[tuple[str, str], Row]:
        return {
            (row.code.codes[0].code, row.sub_id): row
            for observation in observations
            # With no OBX-14, a receiver would date a quoted measurement to the note. It stays in the text.
            if observation.observed_at or not result.note_id
            for row in _observation_rows(observation, numbers[observation.key], status, codes)
        }

    current = coded(result.observations, status)
    deleted = [row for place, row in coded(revision.earlier, "D").items() if place not in current]
    study = [Row(codes["dicom.study"], result.exam.study_uid, "O")] if result.exam.study_uid else []
    text = Row(
        codes["report.text"],
        _WITHDRAWN if revision.withdrawn else result.text,
        status,
        abnormal=not revision.withdrawn and any(_is_abnormal(item, codes) for item in result.observations),
        actionability=codes["report.actionability"],
    )
    return [*study, text, *current.values(), *deleted]


def _observation_rows(observation: Observation, number: str, status: str, codes: CodeBook) -> Iterator[Row]:
    when, abnormal = observation.observed_at, status not in ("D", "W") and _is_abnormal(observation, codes)
    yield Row(observation.code, observation.value, status, number, when, observation.producer, abnormal)
    seen: Counter[Concept] = Counter()
    for code, value in _details(observation, codes):
        seen[code] += 1
        yield Row(code, value, status, number if seen[code] == 1 else f"{number}.{seen[code]}", when)


def _details(observation: Observation, codes: CodeBook) -> Iterator[tuple[Concept, Value]]:
    if observation.body_site:
        yield codes["component.site"], observation.body_site
    yield from ((component.code, component.value) for component in observation.components)
    if observation.quote:
        yield codes["component.quote"], observation.quote


def _is_abnormal(observation: Observation, codes: CodeBook) -> bool:
    """A lesion, or a finding that a model flagged."""
    values = [component.value for component in observation.components]
    return observation.code != codes["cad.finding"] or codes["cad.flagged"] in values
