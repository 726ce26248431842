"""Documents sent in OBX-5 as encapsulated data: source^type^subtype^encoding^data (HL7 v2.5.1, section 2.A.24)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_base64, document_text, format_by_opening
from radrelay.hl7.message import Segment

_PICTURE = re.compile(r"\b(?:im|image|jpe?g|png|gif|bmp|tiff?|dicom)\b", re.IGNORECASE)
_BASE64_OPENINGS = ("JVBERi0", "e1xydG")  # of a PDF and of RTF
_AFTER_PADDING = re.compile(r"(?<==)(?=[^=])")


@dataclass(frozen=True, slots=True)
class _Piece:
    number: str
    media_type: str
    encoding: str
    data: str


@dataclass(frozen=True, slots=True)
class Attachment:
    pieces: Sequence[_Piece]
    """Senders whose fields have a length limit cut one document over several OBXs or repeats."""

    @property
    def number(self) -> str:
        return self.pieces[0].number

    @property
    def is_picture(self) -> bool:
        return bool(_PICTURE.search(self.pieces[0].media_type))

    def text(self) -> str:
        """Raises MalformedInputError, with a reason that reads after a colon."""
        return document_text(self._content(), self.pieces[0].media_type)

    def _content(self) -> bytes | str:
        encoding, data = self.pieces[0].encoding, [piece.data for piece in self.pieces]
        if encoding == "a":
            return "\n".join(data)
        decode = _decode_hex if encoding == "hex" else _decode_joined_base64
        data = ["".join(each.split()) for each in data]
        cut_to_length = len(set(map(len, data[:-1]))) == 1 and len(data[0]) >= len(data[-1]) and data[0][-1:] != "="
        if cut_to_length or data[0].startswith(_BASE64_OPENINGS):
            return decode("".join(data))
        parts = list(map(decode, data))
        return (b"" if format_by_opening(parts[0]) else b"\n").join(parts)  # plain text comes a line to an OBX


def is_attachment(obx: Segment) -> bool:
    return obx.value(2).upper() == "ED" or obx.value(5, 4).casefold() == "base64"


def attachments_in(observations: Sequence[Segment]) -> Iterator[Attachment]:
    for _, under_one_code in groupby(filter(is_attachment, observations), lambda obx: obx.text(3)):
        pieces: list[_Piece] = []
        for piece in (piece for obx in under_one_code for piece in _pieces(obx)):
            if pieces and (piece.media_type not in ("", pieces[0].media_type) or _opens_a_document(piece)):
                yield Attachment(pieces)
                pieces = []
            pieces.append(piece)
        yield Attachment(pieces)


def _pieces(obx: Segment) -> Iterator[_Piece]:
    if not obx.repeats(5):
        yield _Piece(obx.value(1), "", "base64", "")
    for repeat in obx.repeats(5):
        described = [obx.value(5, component, repeat=repeat).casefold() for component in range(1, 5)]
        # Senders leave out the source or the subtype, so the encoding is known by its name and not by its place.
        place = next((n for n in (3, 2, 1) if described[n] in ("a", "hex", "base64")), None)
        if place is None:
            place, encoding = 3, "base64"
        else:
            encoding = described[place]
        media_type = "/".join(filter(None, described[max(place - 2, 0) : place])) if any(described[1:]) else ""
        yield _Piece(obx.value(1), media_type, encoding, obx.text_of_repeat(5, repeat, place + 2))


def _opens_a_document(piece: _Piece) -> bool:
    return piece.data.startswith(_BASE64_OPENINGS)


def _decode_joined_base64(data: str) -> bytes:
    """Each piece may have been encoded and padded by itself."""
    return b"".join(map(decode_base64, _AFTER_PADDING.split(data) if "=" in data[:-2] else [data]))


def _decode_hex(data: str) -> bytes:
    try:
        return bytes.fromhex(data)
    except ValueError as error:
        raise MalformedInputError("it is not valid hexadecimal") from error
