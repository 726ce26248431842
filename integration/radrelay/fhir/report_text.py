"""A report's or a note's text, from wherever its sender put it."""

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_base64, document_text, html_text, join_distinct
from radrelay.fhir import incoming
from radrelay.fhir.references import References

_BEST_FORMS_FIRST = ("plain", "htm", "rtf", "pdf")


def report_text(report: incoming.DiagnosticReport, references: References) -> tuple[str, str | None]:
    """The text, and why an attachment is missing from it."""
    parts, unreadable = _presented(report.presented_form, report, references)
    if not parts:
        observations = [references.follow(r.reference, incoming.Observation, report.contained) for r in report.result]
        parts = [observation.value_string for observation in observations if observation and observation.value_string]
        if references.server and not all(observations):
            unreadable = unreadable or "An Observation in DiagnosticReport.result is not on the server at fhir_url."
    if not parts and report.text:
        parts = [html_text(report.text.div)]
    text = join_distinct(parts)
    with_conclusion = join_distinct([text, report.conclusion], separator="\n\nIMPRESSION:\n")
    return with_conclusion, unreadable


def note_text(note: incoming.DocumentReference, references: References) -> tuple[str, str | None]:
    parts, unreadable = _presented([content.attachment for content in note.content], note, references)
    return join_distinct(parts), unreadable


def _presented(
    forms: list[incoming.Attachment], owner: incoming.Resource, references: References
) -> tuple[list[str], str | None]:
    """Forms of different types are one report again, so only the best readable type is used."""

    def rank(form: incoming.Attachment) -> int:
        ranks = (rank for rank, word in enumerate(_BEST_FORMS_FIRST) if word in form.content_type.lower())
        return next(ranks, len(_BEST_FORMS_FIRST))

    unreadable = None
    for best in sorted(set(map(rank, forms))):
        try:
            return [_form_text(form, owner, references) for form in forms if rank(form) == best], None
        except MalformedInputError as error:
            unreadable = unreadable or f"The attachment cannot be read: {error}."
    return [], unreadable


def _form_text(form: incoming.Attachment, owner: incoming.Resource, references: References) -> str:
    content = form if form.data else references.follow(form.url, incoming.Attachment, owner.contained)
    if content is None:
        raise MalformedInputError("it has no data, and its url is not a Binary on the server that fhir_url names")
    return document_text(decode_base64(content.data), form.content_type or content.content_type)
