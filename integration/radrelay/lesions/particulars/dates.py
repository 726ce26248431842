"""Finds dates in text, as ISO 8601 at the precision written: `2021-03-14`, `2021-03` or `2021`."""

import re
from datetime import date
from typing import Literal

from radrelay.core.lesions import Span, Stated

DateOrder = Literal["day-first", "month-first", "unknown"]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_DAY = r"[0-3]?[0-9](?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)[0-9]{2}"
_GAP = r"[\s,./-]{1,4}(?:of\s)?"
_DATE = re.compile(
    r"(?<![\w/-])(?<![0-9][.:])(?:"
    rf"(?P<ymd>{_YEAR}[/.-][0-9]{{1,2}}[/.-][0-9]{{1,2}})"
    rf"|(?P<numeric>[0-9]{{1,2}}(?P<mark>[/.-])[0-9]{{1,2}}(?P=mark)(?:{_YEAR}|[0-9]{{2}}))"
    rf"|(?P<named>(?:{_DAY}{_GAP}{_MONTH}|{_MONTH}(?:{_GAP}{_DAY})?){_GAP}{_YEAR})"
    rf"|(?P<my>[0-9]{{1,2}}/{_YEAR})"
    rf"|(?<=\bin\s)(?P<year>{_YEAR})"
    r")(?![0-9/]|\s?[mc]m\b)",
    re.IGNORECASE,
)
_FIRST_YEAR_OF_LAST_CENTURY = 69  # as POSIX reads a two-digit year


def find_dates(text: str, order: DateOrder) -> list[Stated[str | None]]:
    """A value is None where 03/04/2021 could be either way round and neither `order` nor another date settles it."""
    matches = list(_DATE.finditer(text))
    pairs = [_numbers(match)[:2] for match in matches if match["numeric"]]
    day_first, month_first = (any(pair[side] > 12 >= pair[1 - side] for pair in pairs) for side in (0, 1))
    if day_first != month_first:
        order = "day-first" if day_first else "month-first"
    return [Stated(_iso(match, order), Span(*match.span())) for match in matches]


def _numbers(match: re.Match[str]) -> list[int]:
    return [int(digits) for digits in re.findall("[0-9]+", match[0])]


def _iso(match: re.Match[str], order: DateOrder) -> str | None:
    numbers = _numbers(match)
    if match["numeric"]:
        first, second, year = numbers
        if order == "unknown" and first != second and max(first, second) <= 12:
            return None
        year += 0 if year > 99 else 1900 if year >= _FIRST_YEAR_OF_LAST_CENTURY else 2000
        day_first = first > 12 or (second <= 12 and order == "day-first")
        numbers = [year, second, first] if day_first else [year, first, second]
    elif match["named"]:
        month = next(number for number, name in enumerate(_MONTHS, 1) if name in match[0].lower())
        numbers = [numbers[-1], month, *numbers[:-1]]
    elif match["my"]:
        numbers.reverse()
    try:
        whole = date(*[*numbers, 1, 1][:3])
    except ValueError:
        return None
    return "-".join(whole.isoformat().split("-")[: len(numbers)])
