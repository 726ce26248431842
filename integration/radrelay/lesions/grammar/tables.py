"""Tables with a row for each lesion and a column for each attribute."""

import re
from dataclasses import dataclass, field

from radrelay.core.lesions import Span
from radrelay.core.lines import line_spans
from radrelay.lesions.grammar.attributes import DENIALS, Values, read_values
from radrelay.lesions.grammar.compounds import DESCRIPTORS, join_compounds
from radrelay.lesions.grammar.measurements import BARE_SIZE, HEADING_UNIT, LARGEST_MM, read_bare_size
from radrelay.lesions.grammar.terms import Term, has, read_terms
from radrelay.lesions.vocabulary import Vocabulary

_RULED_CELL = re.compile(r"(?:^|(?<=[|\t]))[^|\t]*")
_SPACED_CELL = re.compile(r"\S+(?:[^\S\t]\S+)*")
_RULE = re.compile(r"[-=_+|:\s]*")
_BARE_SIZE = re.compile(rf"[\s<~]*{BARE_SIZE}")
_HEADING_UNIT = re.compile(HEADING_UNIT)
_IMAGE_HEADING = re.compile(r"\b(?:(se|ser|series)|im|img|image|slice)\b")
_COLUMN_COUNTS = range(3, 25)
_LONGEST_HEADING = 48


@dataclass(slots=True)
class Row:
    """A row of the table; that of the headings has no terms."""

    terms: list[Term] = field(default_factory=list)
    values: Values = field(default_factory=dict)
    noun: Term | None = None
    label: int | None = None


@dataclass(slots=True)
class _Column:
    span: Span
    terms: list[Term]
    unit: str | None
    fields: list[str]
    """What the numbers in this column are."""


def read_rows(folded: str, vocabulary: Vocabulary) -> dict[int, Row]:
    """Keyed by the offset of each line's first character."""
    rows: dict[int, Row] = {}
    columns: list[_Column] = []
    heading = 0
    for start, end in line_spans(folded):
        line = folded[start:end]
        if _RULE.fullmatch(line):
            continue
        cells = _cells(line)
        if len(cells) not in _COLUMN_COUNTS:
            columns = []
            continue
        first = end - len(line.lstrip())
        if headings := _columns(folded, start, cells, vocabulary):
            columns, heading = headings, first
        elif columns and (row := _row(folded, start, cells, columns, vocabulary)):
            rows[heading], rows[first] = Row(), row
        else:
            columns = []
    return rows


def _cells(line: str) -> list[Span]:
    """Offsets are within the line."""
    ruled = "|" in line or "\t" in line.strip()
    if not ruled and "  " not in line:
        return []
    return [Span(*cell.span()) for cell in (_RULED_CELL if ruled else _SPACED_CELL).finditer(line)]


def _columns(folded: str, start: int, cells: list[Span], vocabulary: Vocabulary) -> list[_Column]:
    """Empty unless the line holds headings: the names of attributes, and no values."""
    columns = []
    for cell in cells:
        title = folded[start + cell.start : start + cell.end].strip()
        # Typists put two spaces between sentences too.
        if len(title) > _LONGEST_HEADING or (title.endswith(".") and cell is cells[-1] and "no." not in title):
            return []
        terms = read_terms(folded, start + cell.start, start + cell.end, vocabulary)
        if has(terms, "size", "number", "verb"):
            return []
        unit = _HEADING_UNIT.search(title)
        columns.append(_Column(cell, terms, unit[0] if unit else None, _fields(title, terms, measured=bool(unit))))
    named = sum(has(c.terms, "attribute", "lobe_word") or bool(c.unit) for c in columns)
    return columns if named > 1 else []


def _fields(title: str, terms: list[Term], *, measured: bool) -> list[str]:
    kinds = {term.kind for term in terms}
    earlier = any(term.means("time", "prior") for term in terms)
    if "suv" in kinds:
        return [] if earlier else ["suv"]
    if references := _IMAGE_HEADING.findall(title):
        return [] if earlier else ["series" if series else "image" for series in references]
    if "component" in kinds or (measured and "solidity" in kinds):
        return [] if earlier else ["solid_component_mm"]
    if earlier:
        return ["prior_size_mm"]
    if "change" in kinds or any(term.means("measure", "not_size") for term in terms):
        return []
    if "date" in kinds and "time" not in kinds:
        return ["dated"]
    return ["mean" if any(term.means("measure", "mean") for term in terms) else "size_mm"]


def _row(folded: str, start: int, cells: list[Span], columns: list[_Column], vocabulary: Vocabulary) -> Row | None:
    if len(cells) != len(columns):  # in a table aligned with spaces, an empty cell leaves only a gap
        under = [[c for c in columns if c.span.start < cell.end and cell.start < c.span.end] for cell in cells]
        if cells[0].end + 1 == cells[1].start or any(len(headings) != 1 for headings in under):
            return None
        columns = [headings[0] for headings in under]
    row = Row()
    described: list[Term] = []
    sizes: dict[str, list[Values]] = {}
    for cell, column in zip(cells, columns, strict=True):
        terms = _cell_terms(folded, Span(start + cell.start, start + cell.end), column, vocabulary)
        row.terms += terms
        numbers = [term for term in terms if term.kind in ("number", "series", "image")]
        for name in column.fields:
            if name in ("suv", "series", "image") and numbers:
                number = numbers.pop(0 if name != "image" else -1)
                row.values[name] = number.stating(number.value if name == "suv" else int(number.value))
            elif measured := read_values([term for term in terms if term.kind == "size"][:1], plural=False):
                sizes.setdefault(name, []).append(measured)
        if column.fields != ["prior_size_mm"]:
            described += [term for term in terms if term.kind not in ("size", "negation")]
        if len(row.terms) == 1 and numbers:
            row.label = int(numbers[0].value)
    nouns = [term for term in row.terms if term.kind == "noun"]
    titles = [term for column in columns for term in column.terms if term.kind in ("lesion", "lesions")]
    row.noun = next(iter(nouns or join_compounds([t for t in titles if t.value != "opacity"][:1])), None)
    row.label = row.label or (nouns[0].value.label if nouns else None)
    row.values = read_values(described, plural=False) | _sizes(sizes) | row.values
    return row if row.values else None


def _cell_terms(folded: str, cell: Span, column: _Column, vocabulary: Vocabulary) -> list[Term]:
    """A cell borrows from its heading a unit, the word "lobe", or the descriptor that it answers yes or no to."""
    if column.unit and (bare := _BARE_SIZE.match(folded, cell.start, cell.end)):
        size = read_bare_size(bare, column.unit)
        return [Term("size", size, *bare.span("bare"))] if 0 < size.largest_mm <= LARGEST_MM else []
    terms = read_terms(folded, cell.start, cell.end, vocabulary)
    asked = next((term for term in column.terms if term.kind in DESCRIPTORS and term.value in DENIALS), None)
    if asked and terms and not any(term.kind in DESCRIPTORS for term in terms):
        answer = Span(terms[0].start, terms[-1].end)
        if terms[0].kind == "negation" or answer.of(folded) in ("yes", "present"):
            value = DENIALS.get(asked.value) if terms[0].kind == "negation" else asked.value
            return [Term(asked.kind, value, answer.start, answer.end)]
    if terms and terms[-1].kind == "level" and has(column.terms, "lobe_word"):
        terms.append(Term("lobe_word", "one", terms[-1].start, terms[-1].end))
    return join_compounds(terms)


def _sizes(by_field: dict[str, list[Values]]) -> Values:
    """Of a long and a short axis, the longer. Columns told apart only by their dates give no size."""
    current = by_field.get("size_mm") or by_field.get("mean") or [{}]
    values = max(current, key=lambda sizes: sizes["size_mm"].value if sizes else 0)
    for name in ("prior_size_mm", "solid_component_mm"):
        if name in by_field:
            values[name] = by_field[name][0]["size_mm"]
    return values
