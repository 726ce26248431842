"""One naming of a lesion, with what the words around it say."""

from dataclasses import dataclass, field
from typing import Any

from radrelay.core.lesions import Count, LesionType, Span, Stated
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, Values, margin_rank
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.grammar.studies import best_procedure

VAGUE_TYPES = ("opacity", "lesion")


@dataclass(slots=True, eq=False)
class Mention:
    sentence: Sentence
    quote: Span
    types: list[Stated[LesionType]]
    count: Stated[Count]
    values: Values
    site: str | None = None
    """`lung`, `other`, or `unknown` where nothing says."""
    site_is_stated: bool = False
    assertion: str = "stated"
    """Or `denied`; or `supposed`, which can add to a lesion but never introduces one; or `general`."""
    reference: str = "plain"
    """Or `definite` (the nodule), `additional`, `largest`, or `member` of the group before it."""
    label: int | None = None
    level: Stated[str] | None = None
    """Of a lobe that is named without its side."""
    focal: bool = True
    """False for an opacity or a diagnosis that is a lesion only if it turns out to be measured."""
    opens_list: bool = False
    """The group is followed by its members, as in "nodules as follows:"."""
    new_study: bool = False
    """It reports what a study showed, which may be a lesion that an earlier study showed too."""
    superseded: Values = field(default_factory=dict)
    """In an addendum, the values that are called wrong."""
    disputes: tuple[str, ...] = ()
    repeats: "list[Mention]" = field(default_factory=list)
    """The later mentions that were merged into this one."""

    @property
    def plural(self) -> bool:
        return self.count.value != 1

    def get(self, name: str) -> object:
        return self.values[name].value if name in self.values else None

    def fill(self, values: Values) -> None:
        """Takes the values that it lacks. A size and its dimensions, or a lobe and its side, go together."""
        skipped: set[str] = set()
        if "size_mm" in self.values:
            same = "size_mm" in values and values["size_mm"].value == self.get("size_mm")
            skipped.update(() if same else SIZE_FIELDS)
        if "laterality" in self.values and "laterality" in values:
            skipped.update(() if values["laterality"].value == self.get("laterality") else PLACE_FIELDS)
        if "margin" in values and "margin" in self.values:
            self.values["margin"] = min(self.values["margin"], values["margin"], key=margin_rank)
        for name, stated in values.items():
            if name not in skipped:
                self.values.setdefault(name, stated)

    def note_study(self, procedure: Stated[Any] | None) -> None:
        if best := best_procedure([self.values.get("procedure"), procedure]):
            self.values["procedure"] = best

    def remeasure(self, values: Values) -> None:
        """Takes a later size; the one it had becomes the prior size where the text speaks of change."""
        if "size_mm" not in values or values["size_mm"].value == self.get("size_mm"):
            return
        earlier = self.values.get("size_mm")
        for name in SIZE_FIELDS:
            self.values.pop(name, None)
        if "prior_size_mm" in values:
            self.values["prior_size_mm"] = values["prior_size_mm"]
        elif earlier and "change" in values:
            self.values["prior_size_mm"] = earlier
        self.values.update({name: values[name] for name in (*SIZE_FIELDS, "change") if name in values})


def only(values: Values, *names: str) -> Values:
    return {name: values[name] for name in names if name in values}


def without(values: Values, *names: str) -> Values:
    return {name: stated for name, stated in values.items() if name not in names}
