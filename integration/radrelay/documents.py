"""The text of a report, from the formats that it is attached or saved in."""

import base64
import io
import math
from collections.abc import Iterable

from charset_normalizer import from_bytes

from radrelay.core.errors import MalformedInputError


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


def document_text(content: bytes, media_type: str) -> str:
    """Raises MalformedInputError, with a reason that reads after a colon, where the document gives no text."""
    media_type = media_type.lower()
    if "pdf" in media_type or content.startswith(b"%PDF-"):
        text = _pdf_text(content)
    elif "rtf" in media_type or content.startswith(b"{\\rtf"):
        from striprtf.striprtf import rtf_to_text

        text = rtf_to_text(decode_text(content), errors="replace")  # type: ignore[no-untyped-call]
    elif "htm" in media_type:
        text = html_text(decode_text(content))
    elif "xml" not in media_type and (media_type in ("", "txt") or "text" in media_type or "plain" in media_type):
        text = decode_text(content)
    else:
        raise MalformedInputError(f"its type, {media_type[:60]}, is not plain text, HTML, RTF or PDF")
    if not text.strip():
        raise MalformedInputError("it holds no text")
    return text


def join_distinct(parts: Iterable[str], separator: str = "\n\n") -> str:
    """One tidy text. A part often repeats another in a second format, and its lesions must not count twice."""
    text = have = ""
    for part in parts:
        new = "".join(part.split())
        if new not in have:
            text, have = (part, new) if have in new else (text + separator + part, have + new)
    return "\n".join(line.rstrip() for line in text.splitlines()).strip()


def html_text(html: str) -> str:
    from inscriptis import get_text

    return "\n".join(line.strip() for line in get_text(html).splitlines())


def _pdf_text(content: bytes) -> str:
    from pypdf import PdfReader

    try:
        return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(content)).pages)
    except Exception as error:  # a damaged PDF raises built-in errors as well as pypdf's own
        raise MalformedInputError("it is a damaged or encrypted PDF") from error
