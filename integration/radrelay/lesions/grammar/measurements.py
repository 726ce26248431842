"""Lengths as reports write them, converted to millimetres."""

import re
from dataclasses import dataclass

_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_SPELLED = dict(zip(f"{_ONES}|{_TEENS}|{_TENS}".split("|"), (*range(1, 20), *range(20, 100, 10)), strict=True))
_WORDS = rf"(?:(?:{_TENS})(?:[\s-]{{0,2}}(?:{_ONES}))?+|{_TEENS}|{_ONES})"
_FRACTION = r"\s{1,2}and\s{1,2}a\s{1,2}half|\s{0,2}point\s{1,2}"
# A scanner reads 1 as l or I, and 0 as O.
_DIGITS = r"(?:\d|[lio](?=[.,]?\d)|[li](?=o\b))[\dlo]{0,3}(?:[.,·][\dlo]{1,3})?|(?<![\w.)])\.\d{1,2}"
# "1. 5 cm" is a decimal only after these words; elsewhere it is the first item of a list.
_MID_PHRASE = "|".join(rf"(?<=\b{word}\s{{{gap}}})" for word in ("measuring", "measures", "a", "x") for gap in (1, 2))
_SPLIT_DECIMAL = rf"(?=\d)(?:{_MID_PHRASE})\d{{1,2}}\.\s{{1,2}}\d"
_SPOKEN = rf"(?:{_DIGITS}|{_WORDS})(?:(?:{_FRACTION})(?:\d|{_ONES})?)?|point\s{{1,2}}(?:{_ONES})"
_NUMBER = rf"(?:(?:\d[\s-]{{1,2}})?1/2|{_SPLIT_DECIMAL}|{_SPOKEN})"
_UNIT = r"(?:(?:milli|centi|sono)met(?:er|re)|(?:m|c|rn)(?:m|rn))(?:s\b)?"
_GAP = r"[\s-]{0,12}"
_AXIS = r"(?:\(?(?:ap|tr|tv|trv|cc|si|ml|trans|transverse|craniocaudal|anteroposterior|wide|long|tall)\)?\s{1,2})?"
_DIMENSIONS = rf"{_NUMBER}(?:{_GAP}(?:{_UNIT}\s{{0,12}})?{_AXIS}(?:x|by|\*){_GAP}{_NUMBER}){{0,2}}"
_OTHER_UNIT = r"(?!in\b)[a-z]{1,2}(?![a-z])|ol"  # a longer word has only lost its space: "6 mmnodule"
_NOT_A_LENGTH = rf"(?!{_OTHER_UNIT}|[²³]|\^?[23]\b|\s?(?:hg|h2o)\b|\s?/\s?(?:h|hr|hour|s|sec|min|year)\b)"
_RANGE = rf"(?P<low>{_DIMENSIONS}(?:{_GAP}{_UNIT})?)(?:\s{{0,12}}(?:(?P<arrow>-{{1,2}}>|→)|-|~|to\b){_GAP})"
_PRODUCT = r"(?P<product>(?=[\d.]{1,6}\s{0,2}x))?"  # some write "45 x 32 mm2"

SIZE = rf"(?:{_RANGE})?{_PRODUCT}(?P<high>{_DIMENSIONS}{_GAP}{_AXIS}{_UNIT})(?(product)[23²³]?){_NOT_A_LENGTH}"
"""Matches in folded text."""

BARE_SIZE = rf"(?=[\d.])(?:{_DIMENSIONS}\s?(?:-|to\b)\s?)?(?P<bare>{_DIMENSIONS})(?![\w/:%]|[.,]\d|{_GAP}{_UNIT})"
"""A size whose unit stands in a heading."""
HEADING_UNIT = rf"\b(?P<heading_unit>{_UNIT}){_NOT_A_LENGTH}"

_PART = re.compile(rf"(?P<unit>{_UNIT})|(?P<number>\d+\.\s+\d|\.?[\dlio]+(?:[.,·][\dlo]+)?)")
_SPELLED_PART = re.compile(f"{_TENS}|{_TEENS}|{_ONES}")
_HALF = re.compile(r"(?:(\d)[\s-]+)?1/2")
_AS_DIGITS = str.maketrans("lio,·", "110..")
LARGEST_MM = 400
"""No lesion in a chest is larger: such a length is a height or a slip."""


@dataclass(slots=True)
class Size:
    dimensions_mm: tuple[float, ...]
    bound: str | None = None
    """`upper` for "up to" and the top of a range, `lower` for "more than"."""
    start_of_range: "tuple[Size, int, int] | None" = None
    """The other end of "5 to 8 mm" with its offsets, as that may be a history and not a range."""
    written_from: int = 0
    """The offset of this end of a range."""
    scale: int = 1
    """Millimetres to the written unit."""

    @property
    def largest_mm(self) -> float:
        return max(self.dimensions_mm)


def read_size(match: re.Match[str]) -> Size:
    size = _dimensions(match["high"], 1)
    if match["low"]:
        size.bound, size.written_from = None if match["arrow"] else "upper", match.start("high")
        size.start_of_range = (_dimensions(match["low"], size.scale), match.start("low"), match.end("low"))
    return size


def read_bare_size(match: re.Match[str], unit: str) -> Size:
    return _dimensions(match["bare"] + unit, 1)


def _dimensions(written: str, scale: int) -> Size:
    """Read from the right, since a number with no unit takes the next one."""
    written = re.sub(_WORDS, lambda words: str(sum(_SPELLED[w] for w in _SPELLED_PART.findall(words[0]))), written)
    written = re.sub(_FRACTION, lambda words: ".5" if "half" in words[0] else ".", written)
    written = _HALF.sub(r"\1.5", re.sub(_AXIS, "", written))
    dimensions = []
    for part in reversed(list(_PART.finditer(written))):
        if part["unit"]:
            scale = 10 if part["unit"].startswith(("c", "s")) else 1
        else:
            dimensions.append(round(float("".join(part["number"].split()).translate(_AS_DIGITS)) * scale, 2))
    return Size(tuple(reversed(dimensions)), scale=scale)
