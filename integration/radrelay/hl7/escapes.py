"""Escape sequences (HL7 v2.5.1, section 2.7).

python-hl7's own `unescape` drops all that follows a stray backslash, and logs the field, which is patient data.
"""

import re
from contextlib import suppress

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_text

STANDARD_DELIMITERS = "|^~\\&"
_NAMES = "FSRET"  # of the delimiters, in the order above
_HEXADECIMAL = "X(?:[0-9A-Fa-f]{2})++"
_FORMATTING = {".br": "\n", ".ce": "\n", ".sp": "\n\n", ".sk": " "}
_ESCAPED = str.maketrans(
    {chr(code): " " for code in range(32)}
    | {delimiter: f"\\{name}\\" for delimiter, name in zip(STANDARD_DELIMITERS, _NAMES, strict=True)}
)


def escape(text: str) -> str:
    """One line of text, safe inside any field. Control characters, MLLP's among them, become spaces."""
    return text.translate(_ESCAPED)


def unescape(text: str, delimiters: str, codec: str | None = None) -> str:
    """`delimiters` are the message's own, in the order of STANDARD_DELIMITERS, then any truncation character.

    `codec` is the one that MSH-18 names. Unknown sequences stay as written.
    """
    if delimiters[3] not in text:
        return text

    def replacement(match: re.Match[str]) -> str:
        name = match[1]
        if name in _NAMES:
            return delimiters[_NAMES.index(name)]
        if name == "P":
            return delimiters[5:] or match[0]
        if name[0] == "X":
            raw = bytes.fromhex(name.replace(delimiters[3], "").replace("X", ""))
            with suppress(UnicodeDecodeError, MalformedInputError):
                return raw.decode(codec or "ascii") if codec or raw.isascii() else decode_text(raw)
            return match[0]
        return _FORMATTING.get(name[:3].lower(), "")

    mark = re.escape(delimiters[3])
    # The bytes of one character may each have a sequence of their own.
    hexadecimal = f"{_HEXADECIMAL}(?:{mark}{mark}{_HEXADECIMAL})*"
    sequence = rf"[FSRETPHN]|{hexadecimal}|\.(?i:br|sp|ce|sk|fi|nf|in|ti) ?[+-]?\d*"
    return re.sub(f"{mark}({sequence}){mark}", replacement, text)
