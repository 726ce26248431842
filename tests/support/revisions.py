"""One revision of each kind that can leave as an ORU."""

from dataclasses import replace

from radrelay.core.facts import StudyFact
from radrelay.core.readings import Draft, Reading
from radrelay.core.results import Revision
from radrelay.hl7.oru import Route, write_oru
from tests.reporting.studies import MODEL, dental, image, knee, output
from tests.support.messages import mdm, order, oru, segment
from tests.support.results import CODES, HOSPITAL, NOW, derived, event_of, revision_of

AWKWARD = "µ ± × é ñ ≥ | ^ ~ \\ & <b>"
SYMBOLS = "8 × 6 mm nodule (± 500 µm, per Dr Peña) in the right upper lobe"


def with_order(message):
    """Adds a visit, a placer number and an ordering provider."""
    pv1 = segment("PV1", f1=1, f2="O", f19="V77^^^HOSP^VN")
    orc = segment("ORC", f1="RE", f2="PL9", f12="D42^Núñez^Zoë^^^^^^&1.2.840.5&ISO")
    return message.replace("\rOBR|", f"\r{pv1}\r{orc}\rOBR|")


def draft_of(*readings):
    event = event_of(order())
    event = replace(event, exam=replace(event.exam, study_uid="1.2.3", performed_at=NOW))
    (only,) = derived([StudyFact(event, 1, readings, Draft("MACHINE-MADE DRAFT\n\nSecond paragraph.", (MODEL,)))])
    return Revision(only.result, 1, NOW)


def corrected(revision, text):
    return revision.replaced_by(revision_of(with_order(oru(text))).result, NOW)


def changed(revision, **changes):
    return replace(revision, result=replace(revision.result, **changes))


def written(revision, status="P"):
    return write_oru(revision, Route("HOSP", "EHR", status=status), HOSPITAL, CODES).decode()


LESIONS = revision_of(with_order(oru()))
EVERY_KIND = {
    "lesions": LESIONS,
    "every component": revision_of(
        oru(
            "FINDINGS: A new 12 x 9 x 7 mm spiculated part-solid nodule in the lingula with a 4 mm solid component "
            "(series 3, image 41), SUV 3.2. Multiple calcified granulomas in both lungs.\n"
            "IMPRESSION: Lung-RADS 4A. Recommend chest CT in 3 months."
        )
    ),
    "note": revision_of(mdm("CT in 2024 showed a 9 mm lingular nodule.")),
    "awkward text": changed(LESIONS, text=f"{AWKWARD}\n\nlast"),
    "no name": changed(LESIONS, patient=replace(LESIONS.result.patient, family_name="", given_name=""), test=True),
    "replacement": corrected(LESIONS, "A 9 mm mass in the left lung."),
    "withdrawal": LESIONS.withdraw(NOW),
    "chest draft": draft_of(image(effusion=0.9, nodule=0.1)),
    "graded draft": draft_of(knee()),
    "draft by region": draft_of(dental(output("periodontitis", 0.8, regions=("tooth 36", "tooth 46")))),
    "draft with no scores": draft_of(Reading(None)),
    "withdrawn draft": draft_of(knee()).withdraw(NOW),
}
