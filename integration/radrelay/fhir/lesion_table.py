"""Lesion Observations as CSV: a row for each time that a lesion was reported."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from radrelay.core.codes import CodeBook
from radrelay.fhir.search import codes_of
from radrelay.fhir.vocabulary import Json

Cell = str | float | None

_COMPONENTS = (
    *("size_mm", "short_axis_mm", "other_dimension_mm", "prior_size_mm", "solid_component_mm", "suv", "count"),
    *("laterality", "margin", "solidity", "calcification", "cavitation", "change", "procedure", "lung_rads"),
    *("series", "image", "recommendation"),
)
_COLUMNS = (
    *("observation", "patient_authority", "patient_id", "patient_reference", "accession", "date", "status"),
    *("lesion", "certainty", "site", *_COMPONENTS, "source_text"),
)
# Where a spreadsheet would begin a formula. In some locales it ends a cell at a semicolon, whatever the quotes.
_FORMULA = re.compile(r"^(?=\s*[-=+@－＝＋＠])|(?<=[;\t\r\n])(?=[-=+@])")


class LesionTable:
    def __init__(self, codes: CodeBook) -> None:
        self._column_of = {
            (code.system, code.code): name for name in _COMPONENTS for code in codes[f"component.{name}"].codes
        }
        # Of two names with the same codes the later wins, which is the wider: `site.lung` over `site.bilateral`.
        self._names = {
            (name.partition(".")[0], *((code.system, code.code) for code in concept.codes)): name.partition(".")[2]
            for name, concept in codes.items()
        }

    def text(self, batches: Iterable[Iterable[Json]]) -> Iterator[str]:
        """The file, piece by piece. It begins with a byte order mark, without which Excel misreads UTF-8."""
        yield "\ufeff" + _lines([_COLUMNS])
        for observations in batches:
            # A model's score has no body site, and is no lesion.
            yield _lines(self._row(item) for item in observations if "bodySite" in item)

    def _row(self, observation: Json) -> list[Cell]:
        subject = observation.get("subject", {})
        patient = subject.get("identifier", {})
        cells: dict[str, Cell] = {
            "observation": observation["id"],
            "patient_authority": patient.get("system") or patient.get("assigner", {}).get("display"),
            "patient_id": patient.get("value"),
            "patient_reference": subject.get("reference"),
            "accession": observation.get("basedOn", [{}])[0].get("identifier", {}).get("value"),
            "date": observation.get("effectiveDateTime"),
            "status": observation["status"],
            "lesion": self._name("lesion", observation["code"]),
            "certainty": self._name("certainty", observation["valueCodeableConcept"]),
            "site": self._name("site", observation["bodySite"]),
            "source_text": re.sub(r"\\(.)", r"\1", observation.get("note", [{}])[0].get("text", "")),  # from Markdown
        }
        stated: defaultdict[str, list[Cell]] = defaultdict(list)
        for component in observation.get("component", ()):
            for column in {self._column_of[code] for code in codes_of(component["code"]) if code in self._column_of}:
                stated[column].append(self._value(column, component))
        cells |= {name: found[0] if len(found) == 1 else " ".join(map(str, found)) for name, found in stated.items()}
        return [_FORMULA.sub("'", cell) if isinstance(cell, str) else cell for cell in map(cells.get, _COLUMNS)]

    def _value(self, column: str, component: Json) -> Cell:
        if concept := component.get("valueCodeableConcept"):
            return self._name(column, concept)
        value: Cell = component.get("valueInteger", component.get("valueString"))
        return component["valueQuantity"]["value"] if value is None else value

    def _name(self, family: str, concept: Json) -> str | None:
        """`solid` for the codes of `solidity.solid`; the concept's own text where the code book has changed since."""
        return self._names.get((family, *codes_of(concept))) or concept.get("text")


def _lines(rows: Iterable[Sequence[Cell]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
