"""What becomes of an event's job, and why."""

from radrelay.core.events import Event, Ignored, ReportEvent, StudyEvent, Unusable
from radrelay.store.jobs import State

Verdict = tuple[State, str | None]


def verdict(event: Event, *, has_images: bool) -> Verdict:
    match event:
        case Unusable():
            return "parked", event.reason
        case Ignored():
            return "ignored", event.reason
        case StudyEvent(status="ready") if not has_images:
            return "ignored", "Neither image_dir nor dicomweb_url is set."
        case StudyEvent(status="ready") if not (event.exam.study_uid or event.exam.accession):
            return "parked", "The study has neither a UID nor an accession number to find its images by."
        case ReportEvent(status="preliminary"):
            return "done", "The report is not signed, so it gives no result yet."
        case ReportEvent(status="final" | "corrected") if event.unreadable:
            return "parked", event.unreadable
        case ReportEvent(status="final" | "corrected", text="", signs_earlier=False):
            return "parked", "The report is signed, but the message holds no text."
    return "done", None
