"""The result that a signed report or note gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from radrelay.core.codes import CodeBook
from radrelay.core.facts import ReportFact
from radrelay.core.lesions import Lesion
from radrelay.core.observations import lesion_observation
from radrelay.core.quoted import study_date
from radrelay.core.results import Result, Withheld, stable_id
from radrelay.core.times import iso

MAX_LESIONS = 200


def lesion_result(
    result_id: str,
    report: ReportFact,
    lesions: Sequence[Lesion],
    verdict: Callable[[Lesion], bool | None],
    codes: CodeBook,
) -> Result | None:
    """`verdict` gives a person's decision on a disputed lesion. None where no lesion is left."""
    event, extraction = report.event, report.extraction
    settled, withheld = [], []
    for lesion in lesions:
        accepted = verdict(lesion) if lesion.disputes else True
        if accepted is None:
            lesion_id = disputed_id(result_id, event.text, lesion)
            quote = lesion.description.value if lesion.description else lesion.quote.of(event.text)
            withheld.append(Withheld(lesion_id, describe(lesion), quote, lesion.disputes))
        elif accepted:
            settled.append(lesion)
    if not (settled or withheld):
        return None

    def observed_at(lesion: Lesion) -> str | None:
        stated = study_date(lesion, report)
        return stated if event.note_id else iso(event.exam.performed_at) or stated or iso(event.issued_at)

    def line(lesion: Lesion) -> str:
        study = f" (study date {study_date(lesion, report) or 'not stated'})" if event.note_id else ""
        return f"{lesion.sequence}. {describe(lesion)}{study}"

    source = "clinical note, which quotes them from other studies" if event.note_id else "report"
    lines = [
        f"Lung lesions extracted by software from a signed {source}. Not confirmed by a person.",
        *map(line, settled),
        *(f"The author advises: {stated.value}." for stated in extraction.particulars.recommendations),
        *_cautions(report, len(withheld)),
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
            lesion_observation(lesion, event.text, observed_at(lesion), extraction.producers[0], codes)
            for lesion in settled
        ),
        producers=extraction.producers,
        test=event.origin.test,
        note_id=event.note_id,
        withheld=tuple(withheld),
    )


def disputed_id(result_id: str, text: str, lesion: Lesion) -> str:
    """A decision holds for as long as the text and our reading of it stay the same."""
    return stable_id(result_id, text, lesion.sequence, describe(lesion))[:13]


def _cautions(report: ReportFact, withheld: int) -> Iterator[str]:
    if withheld:
        yield f"Lesions withheld for review, as their reading is disputed: {withheld}. Read the source report."
    if report.event.unreadable:
        yield "A part of it could not be read. Read the source report."
    if report.extraction.fallback:
        yield f"Note: the rules' reading was used, because {report.extraction.fallback.rstrip('.')}."
    elif any(producer.kind == "llm" for producer in report.extraction.producers):
        yield "Note: an LLM read the report too, and its answer was checked against the text."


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
