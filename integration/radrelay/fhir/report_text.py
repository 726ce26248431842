"""A report's or a note's text, from wherever its sender put it."""

import re

from pydantic_core import from_json

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_base64, document_text, html_text, join_distinct
from radrelay.fhir import incoming
from radrelay.fhir.references import References

_BEST_FORMS_FIRST = ("plain", "htm", "rtf", "pdf")
_MOST_FORMS_FETCHED = 20
_MOST_RESULTS_FETCHED = 1000
# Medplum rewrites an attachment's url to a signed one on its file store, which holds the Binary's id and version.
_MEDPLUM_FILE = re.compile(r"https?://[^?]+/(?:binary|storage)/([0-9a-f-]{36})/[0-9a-f-]{36}(?:\?.*)?")


def report_text(report: incoming.DiagnosticReport, references: References) -> tuple[str, str | None]:
    """The text, and why an attachment is missing from it."""
    parts, unreadable = _presented(report.presented_form, report, references)
    if not parts and references.server and len(report.result) > _MOST_RESULTS_FETCHED:
        unreadable = f"DiagnosticReport.result is over the limit of {_MOST_RESULTS_FETCHED} Observations."
    elif not parts:
        observations = [references.follow(r.reference, incoming.Observation, report.contained) for r in report.result]
        parts = [observation.value_string for observation in observations if observation and observation.value_string]
        if references.server and not all(observations):
            unreadable = unreadable or "An Observation in DiagnosticReport.result is not on the server at fhir_url."
    if not parts and report.text and report.text.status != "empty":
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

    if sum(not form.data for form in forms) > _MOST_FORMS_FETCHED:
        return [], f"There are over {_MOST_FORMS_FETCHED} attachments to fetch, which is the limit."
    unreadable = None
    for best in sorted(set(map(rank, forms))):
        try:
            return [_form_text(form, owner, references) for form in forms if rank(form) == best], None
        except MalformedInputError as error:
            unreadable = unreadable or f"The attachment cannot be read: {error}."
    return [], unreadable


def _form_text(form: incoming.Attachment, owner: incoming.Resource, references: References) -> str:
    if form.data:
        return document_text(decode_base64(form.data), form.content_type)
    enclosed = references.enclosed(form.url, owner.contained)
    content, media_type = _unwrapped(enclosed) if enclosed else _downloaded(form.url, references)
    return document_text(content, form.content_type or media_type)


def _downloaded(url: str, references: References) -> tuple[bytes, str]:
    """A server sends a Binary as the document itself or wrapped in a resource, whichever it prefers."""
    on_medplum = _MEDPLUM_FILE.fullmatch(url)
    binary_id = on_medplum[1] if on_medplum else references.id_of("Binary", url)
    found = references.server.download(f"Binary/{binary_id}") if references.server and binary_id else None
    if found is None:
        raise MalformedInputError("it has no data, and its url is not a Binary on the server that fhir_url names")
    content, media_type = found
    if "json" not in media_type.lower():
        return content, media_type
    try:
        return _unwrapped(from_json(content))
    except ValueError as error:
        raise MalformedInputError("the server sent it as JSON that is damaged") from error


def _unwrapped(binary: object) -> tuple[bytes, str]:
    wrapped = incoming.parse(incoming.Attachment, binary)
    return decode_base64(wrapped.data), wrapped.content_type
