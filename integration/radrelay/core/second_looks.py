"""A confident finding that a signed report does not mention. It is for a radiologist, and never for the EHR."""

from dataclasses import dataclass

from radrelay.core.events import Exam
from radrelay.core.facts import Dismissal


@dataclass(frozen=True, slots=True)
class SecondLook:
    id: str
    """The same for a study's finding, whatever becomes of its reading or its report."""
    patient_key: str
    exam: Exam
    finding: str
    label: str
    probability: float
    threshold: float
    denied: bool
    """True where the report says that the finding is absent, and false where it is silent."""
    dismissal: Dismissal | None = None
