"""Dates and numbers as ranges, and what a prefix asks of them (FHIR R4 search, 3.1.1.4.5 to 3.1.1.4.7)."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from decimal import Decimal
from typing import Literal, NamedTuple

from radrelay.core.times import zoned

FOREVER = 10**18

_SECOND = 10**6
_DAY = 86_400 * _SECOND
_EPOCH = date(1970, 1, 1)
_PREFIX = re.compile(r"(eq|ne|gt|lt|ge|le|sa|eb|ap)?(.*)", re.DOTALL)
# A client that leaves the + of a zone unescaped sends a space.
_DATE = re.compile(
    r"(\d{4})(?:-(\d\d)(?:-(\d\d)(?:T([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d|60)(?:\.(\d{1,9}))?)?"
    r"(Z|[-+ ](?:0\d|1[0-4]):[0-5]\d)?)?)?)?",
    re.ASCII,
)
_NUMBER = re.compile(r"-?\d{1,18}(\.\d{1,18})?([eE][-+]?\d{1,2})?", re.ASCII)


class Limit(NamedTuple):
    """A test of one end of a stored range."""

    end: Literal["low", "high"]
    comparison: Literal["lt", "le", "gt", "ge"]
    bound: float


Limits = tuple[Limit, ...]
"""All must hold."""


class Times(NamedTuple):
    """In microseconds since 1970, up to but not including `end`."""

    start: int
    end: int
    floating: bool
    """Written with no zone, and so counted on the wall clock instead of in UTC."""

    def on_both_clocks(self, zone: tzinfo | None) -> Iterator["Times"]:
        """Itself, and the same stretch on the other clock, where the wall clock is that of `zone`."""
        yield self
        start, end = (_on_other_clock(time, self.floating, zone) for time in (self.start, self.end))
        yield Times(start, end, not self.floating)


def split_prefix(text: str) -> tuple[str, str]:
    prefix, rest = _PREFIX.findall(text)[0]
    return prefix or "eq", rest


def times(text: str) -> Times:
    """All of the time that a date covers at its precision. Raises ValueError."""
    match = _DATE.fullmatch(text)
    if match is None:
        raise ValueError(text)
    year, month, day, hour, minute, second, fraction, zone = match.groups("")
    first = date(int(year), int(month or 1), int(day or 1))
    start = (first - _EPOCH).days * _DAY + (_minutes(hour, minute) * 60 + int(second or 0)) * _SECOND
    start += int(fraction[:6].ljust(6, "0"))
    if zone not in ("", "Z"):
        start -= _minutes(zone[1:3], zone[4:]) * 60 * _SECOND * (-1 if zone[0] == "-" else 1)
    if hour:
        length = 10 ** (6 - len(fraction[:6])) if second else 60 * _SECOND
    elif month:
        length = _DAY * (1 if day else calendar.monthrange(first.year, first.month)[1])
    else:
        length = _DAY * (365 + calendar.isleap(first.year))
    return Times(start, start + length, not zone)


def date_limits(prefix: str, asked: Times) -> list[Limits]:
    """One of them must hold."""
    start, end, _ = asked
    within = (Limit("low", "ge", start), Limit("low", "lt", end), Limit("high", "le", end))
    above, below = (Limit("high", "gt", end),), (Limit("low", "lt", start),)
    leeway = abs(datetime.now(UTC).timestamp() * _SECOND - start) / 10
    options: dict[str, list[Limits]] = {
        "eq": [within],
        "ne": [above, below],
        "gt": [above],
        "lt": [below],
        "ge": [above, within],
        "le": [below, within],
        "sa": [(Limit("low", "ge", end),)],
        "eb": [(Limit("high", "le", start),)],
        "ap": [(Limit("low", "lt", end + leeway), Limit("high", "gt", start - leeway))],
    }
    return options[prefix]


def number_limits(prefix: str, text: str, scale: Decimal) -> list[Limits]:
    """One of them must hold, of a number that is stored `scale` times as large. Raises ValueError."""
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    number = Decimal(text)
    half = Decimal("0.5").scaleb(int(number.as_tuple().exponent))
    leeway = max(abs(number) / 10, half)

    def limit(comparison: Literal["lt", "le", "gt", "ge"], offset: Decimal | int = 0) -> Limit:
        return Limit("low", comparison, float((number + offset) * scale))

    options: dict[str, list[Limits]] = {
        "eq": [(limit("ge", -half), limit("lt", half))],
        "ne": [(limit("lt", -half),), (limit("ge", half),)],
        "gt": [(limit("gt"),)],
        "lt": [(limit("lt"),)],
        "ge": [(limit("ge"),)],
        "le": [(limit("le"),)],
        "sa": [(limit("gt"),)],
        "eb": [(limit("lt"),)],
        "ap": [(limit("ge", -leeway), limit("le", leeway))],
    }
    return options[prefix]


def _minutes(hours: str, minutes: str) -> int:
    return int(hours or 0) * 60 + int(minutes or 0)


def _on_other_clock(time: int, floating: bool, zone: tzinfo | None) -> int:
    # Clients write years 1 and 9999 for an open end, and datetime cannot shift those.
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=min(max(time, -(2**51)), 2**54))
    local = zoned(moment.replace(tzinfo=None), zone) if floating else moment.astimezone(zone)
    offset = ((local and local.utcoffset()) or timedelta()) // timedelta(microseconds=1)
    return time - offset if floating else time + offset
