"""The text of a report, from the formats that it is attached or saved in."""

import base64
import io
import math
import re
import unicodedata
from collections.abc import Iterable

from charset_normalizer import from_bytes

from radrelay.core.errors import MalformedInputError

_OPENINGS = {
    "pdf": r"%PDF-",
    "rtf": r"\{\\rtf",
    "html": r"(?i:(?:<\?xml[^>]*>\s*)?<(?:!doctype html|(?:html|head|body|div|p|pre|table|span|font|h[1-6])[\s>]))",
    "xml": r"<\?xml|<(?:\w+:)?ClinicalDocument|<[\w:]+\s[^>]*xmlns|<[A-Z]{3}_[A-Z0-9]{3}>",
    "multipart": r"(?i:MIME-Version:|Content-Type: *multipart/)",
}
_OPENING = re.compile(r"[\s\ufeff]*(?:" + "|".join(f"(?P<{name}>{start})" for name, start in _OPENINGS.items()) + ")")
_WORDS_IN_A_TYPE = {"pdf": "pdf", "rtf": "rtf", "htm": "html", "multipart": "multipart", "xml": "xml", "cda": "xml"}
_SPACING = re.compile(r"(?:margin|padding)[^;]*", re.IGNORECASE)
_MAX_WRAPPINGS = 3


def decode_text(raw: bytes) -> str:
    """Text whose character set nobody declared."""
    # The library's ranking would take HL7's delimiters for noise, and UTF-8's times sign for two letters.
    matches = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None:
        raise MalformedInputError("it is not text in UTF-8, UTF-16 or Windows-1252")
    return str(match)


def decode_base64(data: str) -> bytes:
    try:
        return base64.b64decode("".join(data.split()), validate=True)
    except ValueError as error:
        raise MalformedInputError("it is not valid base64") from error


def format_by_opening(content: bytes | str) -> str | None:
    """None for plain text, and for whatever else does not announce itself."""
    head = content[:512]
    opening = _OPENING.match(head if isinstance(head, str) else head.decode(errors="ignore").replace("\0", ""))
    return opening.lastgroup if opening else None


def document_text(content: bytes | str, media_type: str, wrappings: int = 0) -> str:
    """Raises MalformedInputError, with a reason that reads after a colon, where the document gives no text."""
    if not content:
        raise MalformedInputError("it holds no text")
    if wrappings > _MAX_WRAPPINGS:
        raise MalformedInputError(f"it is wrapped in more than {_MAX_WRAPPINGS} other documents")
    media_type = media_type.lower()
    named = next((name for word, name in _WORDS_IN_A_TYPE.items() if word in media_type), None)
    match format_by_opening(content) or named:
        case "pdf":
            text = _pdf_text(_as_bytes(content))
        case "rtf":
            text = _rtf_text(_as_text(content))
        case "html":
            text = html_text(_as_text(content))
        case "xml":
            text = document_text(*_cda_content(content), wrappings + 1)
        case "multipart":
            text = document_text(*_first_part(_as_bytes(content)), wrappings + 1)
        case _ if media_type in ("", "txt", "tx", "ft") or "text" in media_type or "plain" in media_type:
            text = _as_text(content)
        case _:
            raise MalformedInputError(f"its type, {media_type[:60]}, is not plain text, HTML, RTF, PDF or CDA")
    if not text.strip():
        raise MalformedInputError("it holds no text")
    return text


def join_distinct(parts: Iterable[str], separator: str = "\n\n") -> str:
    """One tidy text. A part often repeats another in a second format, and its lesions must not count twice."""
    text = have = ""
    for part in (unicodedata.normalize("NFC", part).replace("\xa0", " ") for part in parts):
        new = "".join(part.split())
        if new not in have:
            text, have = (part, new) if have in new else (text + separator + part, have + new)
    return "\n".join(line.rstrip() for line in text.splitlines()).strip()


def html_text(html: str) -> str:
    from inscriptis.html_engine import Inscriptis
    from lxml import etree  # type: ignore[import-untyped]

    parser = etree.HTMLParser(encoding="utf-8")
    tree = etree.fromstring(html.encode(errors="replace"), parser) if html.strip() else None
    if parser.error_log.filter_from_fatals():  # at which the parser drops the rest without a word
        raise MalformedInputError("it is HTML that is nested too deeply, or too long, to be read whole")
    if tree is None:
        return ""
    for element in tree.iterfind(".//*[@style]"):
        element.set("style", _SPACING.sub("", element.get("style")))  # which would be written out as blanks
    return "\n".join(line.strip() for line in Inscriptis(tree).get_text().splitlines())


def _as_text(content: bytes | str) -> str:
    return content if isinstance(content, str) else decode_text(content)


def _as_bytes(content: bytes | str) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _cda_content(content: bytes | str) -> tuple[bytes | str, str]:
    from radrelay.cda import cda_body

    body = cda_body(content)
    return decode_base64(body.content) if body.is_base64 else body.content, body.media_type


def _first_part(content: bytes) -> tuple[bytes, str]:
    """In a MIME package the document comes first, and its pictures after (CDA R2, section 3)."""
    from email import message_from_bytes

    try:
        part = next((part for part in message_from_bytes(content.lstrip()).walk() if not part.is_multipart()), None)
    except RecursionError:
        part = None
    payload = None if part is None else part.get_payload(decode=True)
    if part is None or not isinstance(payload, bytes):
        raise MalformedInputError("it is a MIME package that holds no document")
    return payload, part.get_content_type()


def _rtf_text(rtf: str) -> str:
    from striprtf.striprtf import rtf_to_text

    try:
        text: str = rtf_to_text(rtf, errors="replace")  # type: ignore[no-untyped-call]
    except (LookupError, TypeError, ValueError) as error:
        raise MalformedInputError("it is damaged RTF") from error
    # RTF spells a character beyond U+FFFF as two surrogates, which could not be stored as they are.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _pdf_text(content: bytes) -> str:
    from pypdf import PdfReader

    try:
        return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    except Exception as error:  # a damaged PDF raises built-in errors as well as pypdf's own
        raise MalformedInputError("it is a damaged or encrypted PDF") from error
