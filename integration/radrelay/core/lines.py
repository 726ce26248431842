"""Tells the line ends that close a statement from those that only wrap one."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass

Kinds = Callable[[str], set[str]]
"""What a word or a line is to its reader: `heading`, `abbreviation`, or a part of speech named below."""

# Some exports spell a line end as a backslash and an n.
LINE_END = re.compile(r"\r\n|[\n\r\f\v\x85\u2028\u2029]|\\n")
_BULLET = re.compile(r"[-*•·▪●◦–—]+(?!\d+\s*[)])\s*|(?P<numbered>\(?(?:\d{1,2}|[a-h])[.)])\s+", re.IGNORECASE)
_LABEL = re.compile(r"[^\W\d_][\w /&#-]{0,40}(?:\([^()]{0,30}\))?:(?!\d)")
_REST_OF_SIZE = re.compile(r"(?:[mc]m|x|×)\b|[(),;]", re.IGNORECASE)
_NEEDS_MORE = {"preposition", "determiner", "join", "with", "relation", "reading", "bound"}
_RARELY_LAST = {"side", "level", "measure", "negation", "bearing"}
_RARELY_FIRST = {"join", "with", "lobe_word"}
_AWAITS_NUMBER = ("image", "images", "series", "rads", "category", ",", "-", "(")
_WRAP_WIDTHS = range(28, 140)
_NEARBY_LINES = 3


@dataclass(slots=True)
class Block:
    """Lines that run on from each other."""

    start: int
    end: int
    opens_paragraph: bool
    bullet: bool


def line_spans(text: str) -> list[tuple[int, int]]:
    ends = list(LINE_END.finditer(text))
    return list(zip([0, *(end.end() for end in ends)], [*(end.start() for end in ends), len(text)], strict=True))


def read_blocks(text: str, kinds: Kinds, apart: Container[int] = ()) -> list[Block]:
    """A line whose first character is at an offset in `apart` stands alone."""
    spans = line_spans(text)
    lines = [text[start:end] for start, end in spans]
    cased = text not in (text.lower(), text.upper())
    blocks: list[Block] = []
    above = ""
    for number, raw in enumerate(lines):
        line = raw.strip()
        if not line.strip("-=_*"):
            above = ""
            continue
        start = spans[number][0] + len(raw) - len(raw.lstrip())
        bullet = None if start in apart else _BULLET.match(line)
        if above and start not in apart and blocks[-1].start not in apart:
            width = max(map(len, lines[max(0, number - _NEARBY_LINES) : number + _NEARBY_LINES]))
            full = width in _WRAP_WIDTHS and len(lines[number - 1]) + 1 + len(line.split(None, 1)[0]) > width
            if _runs_on(above, line, bullet, kinds, cased=cased, full=full):
                blocks[-1].end = start + len(line)
                above = line
                continue
        blocks.append(Block(start + (bullet.end() if bullet else 0), start + len(line), not above, bool(bullet)))
        above = line
    return blocks


def _runs_on(above: str, line: str, bullet: re.Match[str] | None, kinds: Kinds, *, cased: bool, full: bool) -> bool:
    last, first = above.rsplit(None, 1)[-1], line.split(None, 1)[0]
    last_kinds = kinds(last) if last[-1].isalpha() else set()
    unfinished = bool(last_kinds & _NEEDS_MORE) or last.lower().endswith(_AWAITS_NUMBER)
    if bullet:
        return bool(bullet["numbered"]) and unfinished and not last.endswith(",")
    if last.endswith(":"):
        return False
    if unfinished or _REST_OF_SIZE.match(line):
        return True
    if "level" in last_kinds and "lobe_word" in kinds(first):
        return True
    if _LABEL.match(line):
        return cased and full and line[0].islower()
    if not last.endswith(".") and "heading" in kinds(above):
        return False
    if cased and line[0].islower():
        return full or len(above) >= _WRAP_WIDTHS.start or bool(last_kinds & _RARELY_LAST)
    if last.endswith(".") or ("heading" in kinds(line) and not line.endswith(".")):
        return "abbreviation" in kinds(last)
    if last_kinds & _RARELY_LAST or kinds(first) & _RARELY_FIRST:
        return True
    if last.endswith(")") and (first[0].isdigit() or kinds(first) & {"lobe", "side"}):
        return False
    return full and not (cased and first.istitle())
