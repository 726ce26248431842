"""Escape sequences (HL7 v2.5.1, section 2.7).

python-hl7's own `unescape` drops all that follows a stray backslash, and logs the field, which is patient data.
"""

import re

from radrelay.documents import decode_text

STANDARD_DELIMITERS = "|^~\\&"
_NAMES = "FSRET"  # of the delimiters, in the order above
_ESCAPED = str.maketrans(
    {chr(code): " " for code in range(32)}
    | {delimiter: f"\\{name}\\" for delimiter, name in zip(STANDARD_DELIMITERS, _NAMES, strict=True)}
)


def escape(text: str) -> str:
    """One line of text, safe inside any field. Control characters, MLLP's among them, become spaces."""
    return text.translate(_ESCAPED)


def unescape(text: str, delimiters: str) -> str:
    """`delimiters` are the message's own, in the order of STANDARD_DELIMITERS. Unknown sequences stay as written."""
    if delimiters[3] not in text:
        return text

    def replacement(match: re.Match[str]) -> str:
        name = match[1]
        if name in _NAMES:
            return delimiters[_NAMES.index(name)]
        if name[0] == "X":
            return decode_text(bytes.fromhex(name[1:]))
        if name[:3] in (".br", ".sp", ".ce"):
            return "\n\n" if name[:3] == ".sp" else "\n"
        return " " if name[:3] == ".sk" else ""

    mark = re.escape(delimiters[3])
    sequence = r"[FSRETHN]|X(?:[0-9A-Fa-f]{2})+|\.(?:br|sp|ce|sk|fi|nf|in|ti) ?[+-]?\d*"
    return re.sub(f"{mark}({sequence}){mark}", replacement, text)
