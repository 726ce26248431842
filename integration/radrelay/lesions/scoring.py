"""Scores found lesions against labelled ones: Hungarian matching, then micro precision, recall and F1 by field."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import isclose

from scipy.optimize import linear_sum_assignment

Label = Mapping[str, object]

DESCRIPTOR_FIELDS = ("margin", "solidity", "calcification", "cavitation")
SCORED_FIELDS = (
    *("count", "lesion_type", "size_mm", "prior_size_mm", "suv", "lobe", "laterality"),
    *(*DESCRIPTOR_FIELDS, "procedure", "lung_rads"),
)


@dataclass(slots=True)
class Tally:
    """A wrong value counts twice: as one that was found in error, and as one that was missed."""

    right: int = 0
    found: int = 0
    labelled: int = 0

    @property
    def precision(self) -> float | None:
        return self.right / self.found if self.found else None

    @property
    def recall(self) -> float | None:
        return self.right / self.labelled if self.labelled else None

    @property
    def f1(self) -> float | None:
        return 2 * self.right / (self.found + self.labelled) if self.found or self.labelled else None

    def add(self, found: object, labelled: object) -> None:
        self.right += agree(found, labelled)
        self.found += found is not None
        self.labelled += labelled is not None


def agree(found: object, labelled: object) -> bool:
    if isinstance(found, int | float) and isinstance(labelled, int | float):
        return isclose(found, labelled, abs_tol=0.01)
    return found is not None and found == labelled


def match(found: Sequence[Label], labelled: Sequence[Label]) -> list[tuple[Label, Label]]:
    """The pairing in which most fields agree. A finding with no partner is paired with an empty one."""
    partners: dict[int, int] = {}
    if found and labelled:
        agreement = [[sum(agree(a.get(name), b.get(name)) for name in SCORED_FIELDS) for b in labelled] for a in found]
        rows, columns = linear_sum_assignment(agreement, maximize=True)
        partners = dict(zip(rows.tolist(), columns.tolist(), strict=True))
    missed = sorted(set(range(len(labelled))) - set(partners.values()))
    pairs = [(ours, labelled[partners[row]] if row in partners else {}) for row, ours in enumerate(found)]
    return pairs + [({}, labelled[column]) for column in missed]


def score(reports: Iterable[tuple[Sequence[Label], Sequence[Label]]]) -> dict[str, Tally]:
    """Takes each report's found and labelled findings. Gives each field, `descriptors` pooled, and `has_lesion`."""
    tallies = {name: Tally() for name in (*SCORED_FIELDS, "descriptors", "has_lesion")}
    for found, labelled in reports:
        tallies["has_lesion"].add(bool(found) or None, bool(labelled) or None)
        for ours, theirs in match(found, labelled):
            for name in SCORED_FIELDS:
                tallies[name].add(ours.get(name), theirs.get(name))
            for name in DESCRIPTOR_FIELDS:
                tallies["descriptors"].add(ours.get(name), theirs.get(name))
    return tallies
