"""A parsed message whose fields are read by their HL7 numbers, unescaped, and empty where absent."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import dropwhile
from typing import Any

import hl7

from radrelay.core.times import zoned
from radrelay.hl7.escapes import STANDARD_DELIMITERS, unescape
from radrelay.hl7.header import Hl7Error, find_header

_NULL = '""'
_ENDS_A_GROUP_WITH = {"PID": {"PID"}, "ORC": {"ORC", "OBR"}, "OBR": {"OBR"}}
_TIMESTAMP = re.compile(r"(\d{8})(\d\d)?(\d\d)?(\d\d)?(\.\d{1,6})?([+-]\d{4})?")


@dataclass(frozen=True, slots=True)
class Segment:
    name: str
    fields: Any = ()
    """python-hl7's nested lists, which end in a string at whatever depth the delimiters do."""
    delimiters: str = STANDARD_DELIMITERS
    codec: str | None = None

    def repeats(self, field: int) -> range:
        return range(1, len(self.fields[field]) + 1 if field < len(self.fields) else 1)

    def value(self, field: int, component: int = 1, subcomponent: int = 1, *, repeat: int = 1) -> str:
        node = self.fields[field] if field < len(self.fields) else ""
        for position in (repeat, component, subcomponent):
            parts = [node] if isinstance(node, str) else node
            node = parts[position - 1] if position <= len(parts) else ""
        return "" if node == _NULL else unescape(node, self.delimiters, self.codec).strip()

    def text(self, field: int) -> str:
        """A whole field as prose, a line a repeat. Senders often leave a ^ or an & in it unescaped."""
        return "\n".join(self.text_of_repeat(field, repeat) for repeat in self.repeats(field))

    def text_of_repeat(self, field: int, repeat: int, from_component: int = 1) -> str:
        raw = str(self.fields[field][repeat - 1]).split(self.delimiters[1], from_component - 1)[-1]
        return "" if raw == _NULL else unescape(raw, self.delimiters, self.codec)

    def time(self, field: int, zone: tzinfo | None) -> datetime | None:
        """A timestamp that gives at least a day. One without an offset is in `zone`, or this machine's."""
        match = _TIMESTAMP.fullmatch(self.value(field))
        if match is None:
            return None
        day, hour, minute, second, fraction, offset = match.groups("")
        try:
            moment = datetime.fromisoformat(f"{day}T{hour or '00'}{minute or '00'}{second or '00'}{fraction}{offset}")
        except ValueError:
            return None
        return zoned(moment, zone)


@dataclass(frozen=True, slots=True)
class Group:
    """One order's segments, or in an ADT one patient's, with the PID and PV1 that they come under."""

    segments: list[Segment]

    def __getitem__(self, name: str) -> Segment:
        return next(self.all(name), Segment(name))

    def all(self, name: str) -> Iterator[Segment]:
        return (segment for segment in self.segments if segment.name == name)

    def of_the_report(self, name: str) -> list[Segment]:
        """Those under the order or the document, as those before it are about the patient."""
        under = dropwhile(lambda segment: segment.name not in ("ORC", "OBR", "TXA"), self.segments)
        return [segment for segment in under if segment.name == name]


class Message:
    def __init__(self, text: str) -> None:
        header = find_header(text)
        if header is None:
            raise Hl7Error(100, "The message has no MSH segment.", "MSH")
        self.header, separator = header, header.separator
        # Some senders double the escape character in MSH-2, and some leave out the last one.
        declared = "".join(dict.fromkeys(header.encoding_characters))
        encoding, truncation = (declared + "&")[:4], declared[4:5]
        text = text[text.index("MSH" + separator) :].replace(header.encoding_characters, encoding, 1)
        # An ADD carries on the segment before it (HL7 v2.5.1, section 2.10.2.1).
        text = re.sub(r"\r\n?", "\n", text).replace(f"\nADD{separator}", "")
        # A line that does not open a segment continues a field, as raw line breaks in report text do.
        lines = re.split(rf"\n[ \t]*(?=[A-Z][A-Z0-9]{{2}}{re.escape(separator)})", text)
        parsed = hl7.parse("\r".join(line.rstrip("\n\x0b\x1a\x1c") for line in lines))
        delimiters, codec = separator + encoding + truncation, header.codec
        self.segments = [Segment(str(fields[0]), fields, delimiters, codec) for fields in parsed]

    def first(self, name: str) -> Segment:
        return next((segment for segment in self.segments if segment.name == name), Segment(name))

    def groups(self) -> list[Group]:
        groups = [Group([])]
        seen: set[str] = set()
        patient: dict[str, Segment] = {}
        for segment in self.segments:
            if segment.name == "PID":
                patient = {}
            if _ENDS_A_GROUP_WITH.get(segment.name, set()) & seen:
                groups.append(Group(list(patient.values())))
                seen = {"PID"}
            if segment.name in ("PID", "PV1"):
                patient[segment.name] = segment
            groups[-1].segments.append(segment)
            seen.add(segment.name)
        if (txa := self.first("TXA")).fields:  # one document, after all the orders that it answers
            return [group if group["TXA"].fields else Group([*group.segments, txa]) for group in groups]
        return groups
