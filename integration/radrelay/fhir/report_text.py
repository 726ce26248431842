"""A DiagnosticReport's text, from wherever its sender put it."""

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_base64, document_text, html_text, join_distinct
from radrelay.fhir import incoming
from radrelay.fhir.references import References

_BEST_FORMS_FIRST = ("plain", "htm", "rtf", "pdf")


def report_text(report: incoming.DiagnosticReport, references: References) -> tuple[str, str | None]:
    """The text, and why an attachment is missing from it."""
    parts, unreadable = _presented(report, references)
    if not parts:
        observations = (references.follow(r.reference, incoming.Observation, report.contained) for r in report.result)
        parts = [observation.value_string for observation in observations if observation and observation.value_string]
    if not parts and report.text:
        parts = [html_text(report.text.div)]
    text = join_distinct(parts)
    with_conclusion = join_distinct([text, report.conclusion], separator="\n\nIMPRESSION:\n")
    return with_conclusion, unreadable


def _presented(report: incoming.DiagnosticReport, references: References) -> tuple[list[str], str | None]:
    """Forms of different types are one report again, so only the best readable type is used."""

    def rank(form: incoming.Attachment) -> int:
        ranks = (rank for rank, word in enumerate(_BEST_FORMS_FIRST) if word in form.content_type.lower())
        return next(ranks, len(_BEST_FORMS_FIRST))

    unreadable = None
    for best in sorted(set(map(rank, report.presented_form))):
        try:
            return [_form_text(form, report, references) for form in report.presented_form if rank(form) == best], None
        except MalformedInputError as error:
            unreadable = unreadable or f"The presentedForm cannot be read: {error}."
    return [], unreadable


def _form_text(form: incoming.Attachment, report: incoming.DiagnosticReport, references: References) -> str:
    content = form if form.data else references.follow(form.url, incoming.Attachment, report.contained)
    if content is None:
        raise MalformedInputError("it has no data, and its url is not a Binary on the server that fhir_url names")
    return document_text(decode_base64(content.data), form.content_type or content.content_type)
