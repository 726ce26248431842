"""Merges the mentions of one lesion: later sentences, the impression, and addenda."""

from collections import defaultdict
from dataclasses import dataclass, field

from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, Values
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention, only, without
from radrelay.lesions.grammar.sentences import Section, Sentence
from radrelay.lesions.grammar.studies import best_procedure

_CANDIDATES = 12
"""How many lesions of each kind of likeness a mention is compared with, which keeps a huge report linear."""
_SOLID_TYPES = {"nodule", "mass"}


@dataclass(slots=True, eq=False)
class _Entry:
    lesion: Mention
    sentence: Sentence
    """Where it was last mentioned."""
    order: int
    sections: set[Section] = field(default_factory=set)
    withdrawn: bool = False


def merge_mentions(mentions: list[Mention], *, is_report: bool) -> list[Mention]:
    """One mention for each lesion, holding all that is said of it."""
    register = _Register(is_report)
    for mention in sorted(mentions, key=_precedence):
        register.add(mention)
    lesions = [entry.lesion for entry in register.entries if not entry.withdrawn]
    return sorted(lesions, key=lambda lesion: lesion.quote.start)


def _precedence(mention: Mention) -> tuple[bool, bool]:
    """Findings are read before the impression, and addenda last, wherever they stand."""
    return mention.sentence.addendum, mention.sentence.section.role in ("impression", "recommendation")


class _Register:
    def __init__(self, is_report: bool) -> None:
        self.entries: list[_Entry] = []
        self._is_report = is_report
        self._alike: defaultdict[object, list[_Entry]] = defaultdict(list)

    def add(self, mention: Mention) -> None:
        candidates = self._candidates(mention)
        if mention.sentence.addendum and self._correct(mention, candidates):
            return
        if mention.assertion == "denied":
            return
        matches = [entry for entry in candidates if self._can_be(entry, mention)]
        entry = max(
            matches, key=lambda entry: (_likeness(entry.lesion, mention.values, mention), entry.order), default=None
        )
        if entry is None and self._is_report and mention.sentence.section.role == "impression":
            entry = _contradicted(mention, candidates)
        if entry:
            self._merge(entry, mention, ambiguous=len(matches) > 1)
        elif mention.assertion == "stated" and (mention.focal or "size_mm" in mention.values):
            entry = _Entry(mention, mention.sentence, len(self.entries), {mention.sentence.section})
            self.entries.append(entry)
            for key in _keys(mention.values, mention.label):
                self._alike[key].append(entry)

    def _candidates(self, mention: Mention) -> list[_Entry]:
        found = self.entries[-_CANDIDATES:]
        for key in _keys(mention.values, mention.label) + _keys(mention.superseded, None):
            found += self._alike[key][-_CANDIDATES:]
        return [entry for entry in dict.fromkeys(found) if not entry.withdrawn]

    def _can_be(self, entry: _Entry, mention: Mention) -> bool:
        lesion = entry.lesion
        if mention.label and lesion.label:
            return mention.label == lesion.label
        if _places_differ(lesion, mention) or _differ(lesion, mention, "image"):
            return False
        definite = mention.reference in ("definite", "largest")
        elsewhere = mention.sentence.section.role != lesion.sentence.section.role or mention.sentence.addendum
        retold = not self._is_report and (mention.new_study or "specimen" in mention.sentence.kinds)
        same_size = _same_size(lesion, mention)
        if entry.sentence is mention.sentence and not (definite or retold) and not (mention.plural and elsewhere):
            return False
        if mention.reference == "additional":
            return elsewhere and (same_size or ("size_mm" not in mention.values and lesion.plural == mention.plural))
        if _differ(lesion, mention, "calcification") or (self._is_report and _differ(lesion, mention, "solidity")):
            return elsewhere and same_size
        if mention.get("change") == "new" and lesion.get("change") != "new" and not (elsewhere or definite):
            return False
        if (mention.get("change") == "resolved") != (lesion.get("change") == "resolved") and self._is_report:
            return definite and (same_size or not mention.values.keys() & {"size_mm", "laterality"})
        if not _types_agree(lesion, mention, loosely=definite or elsewhere or not self._is_report):
            return same_size and elsewhere
        if lesion.plural != mention.plural:
            if mention.plural:  # a summary of lesions that are already listed
                return definite or (elsewhere and (self._is_report or lesion.types[0].value == mention.types[0].value))
            return (
                same_size
                or ("size_mm" not in mention.values and (definite or elsewhere))
                or mention.reference == "largest"
            )
        if "size_mm" in lesion.values and "size_mm" in mention.values:
            if same_size:
                return definite or elsewhere or not self._is_report
            return (not self._is_report and (definite or retold)) or (definite and "prior_size_mm" in mention.values)
        if definite or elsewhere or not self._is_report:
            return True
        # Within the findings, only a mention that adds nothing to tell it apart is a repeat.
        return all(
            lesion.get(name) == mention.get(name) for name in ("size_mm", *PLACE_FIELDS) if name in mention.values
        )

    def _merge(self, entry: _Entry, mention: Mention, *, ambiguous: bool) -> None:
        lesion, values = entry.lesion, mention.values
        entry.sentence = mention.sentence
        entry.sections.add(mention.sentence.section)
        if mention.sentence.section.role == "indication" and self._is_report:
            return
        if procedure := best_procedure([lesion.values.get("procedure"), values.get("procedure")]):
            lesion.values["procedure"] = procedure
        values = without(values, "certainty")
        if mention.get("change") == "resolved" and not self._is_report:
            return  # a case history still had the lesion
        if mention.plural and (not lesion.plural or ambiguous):
            return
        if lesion.plural and not mention.plural:
            lesion.fill(only(values, *DESCRIPTORS, "suv", *(SIZE_FIELDS if mention.reference == "largest" else ())))
            return
        if ambiguous and self._is_report and mention.sentence.section is not lesion.sentence.section:
            if not _same_size(lesion, mention):
                values = without(values, *SIZE_FIELDS) if "lobe" in lesion.values and "lobe" in values else {}
        if "specimen" in mention.sentence.kinds and not mention.new_study:
            values = only(values, *SIZE_FIELDS, *PLACE_FIELDS)
        elif not self._is_report or (mention.reference == "definite" and "prior_size_mm" in values):
            lesion.remeasure(values)
        if lesion.plural and lesion.sentence.section.role == mention.sentence.section.role and not mention.new_study:
            values = without(values, *PLACE_FIELDS) if mention.reference == "definite" else values
        lesion.fill(values)
        if mention.focal and mention.assertion == "stated":
            lesion.types += mention.types

    def _correct(self, mention: Mention, candidates: list[_Entry]) -> bool:
        """Applies an addendum to the lesion that it is about. False where it is about none."""
        corrects = bool(mention.superseded) or mention.reference == "definite" or "correction" in mention.sentence.kinds
        if mention.reference == "additional" or (mention.get("change") == "new" and not corrects):
            return False
        known = mention.values | mention.superseded
        earlier = [entry for entry in candidates if entry.sentence is not mention.sentence]
        scored = sorted(((_likeness(e.lesion, known, mention), e.order, e) for e in earlier), reverse=True)
        if not scored:
            return False
        likeness, _, entry = scored[0]
        lesion = entry.lesion
        if len(scored) > 1 and scored[1][0] == likeness:
            return False
        identified = any(name in known and known[name].value == lesion.get(name) for name in ("size_mm", "lobe"))
        if mention.assertion == "denied":
            entry.withdrawn = identified or (
                mention.reference == "definite" and len(scored) == 1 and not _places_differ(lesion, mention)
            )
            return True
        restated = mention.sentence.section.role != "addendum" and identified
        if not (restated or (corrects and (identified or len(scored) == 1 or _likeness(lesion, known, mention) > 2))):
            return False
        for fields in (SIZE_FIELDS, PLACE_FIELDS):
            if any(mention.get(name) not in (None, lesion.get(name)) for name in fields):
                lesion.values = without(lesion.values, *fields)
        lesion.values |= without(mention.values, "procedure")
        entry.sentence = mention.sentence
        return True


def _keys(values: Values, label: int | None) -> list[object]:
    size, lobe = (values[name].value if name in values else None for name in ("size_mm", "lobe"))
    keys = [("size", size), ("lobe", lobe), ("label", label), ("both", size and lobe and (size, lobe))]
    return [key for key in keys if key[1]]


def _contradicted(mention: Mention, candidates: list[_Entry]) -> _Entry | None:
    """The finding that an impression restates with another size or place. The findings win."""
    if mention.reference == "additional" or mention.get("change") == "resolved":
        return None
    open_entries = [
        entry
        for entry in candidates
        if mention.sentence.section not in entry.sections
        and entry.lesion.plural == mention.plural
        and entry.lesion.get("change") != "resolved"
        and _types_agree(entry.lesion, mention, loosely=True)
    ]
    for entry in open_entries:
        lesion = entry.lesion
        if _same_size(lesion, mention) or ("lobe" in mention.values and lesion.get("lobe") == mention.get("lobe")):
            return entry
    if len(open_entries) == 1 and not _differ(open_entries[0].lesion, mention, "laterality"):
        return None if _differ(open_entries[0].lesion, mention, "size_mm") else open_entries[0]
    return None


def _likeness(lesion: Mention, values: Values, mention: Mention) -> int:
    weights = {"size_mm": 4, "image": 4, "lobe": 3, "laterality": 1, "solidity": 1, "calcification": 1, "margin": 1}
    same = sum(weight for name, weight in weights.items() if name in values and values[name].value == lesion.get(name))
    return same + (lesion.types[0].value == mention.types[0].value) + (lesion.plural == mention.plural)


def _differ(lesion: Mention, mention: Mention, name: str) -> bool:
    return name in lesion.values and name in mention.values and lesion.get(name) != mention.get(name)


def _places_differ(lesion: Mention, mention: Mention) -> bool:
    if {lesion.get("laterality"), mention.get("laterality")} == {"left", "right"}:
        return True
    return _differ(lesion, mention, "lobe") and {lesion.get("lobe"), mention.get("lobe")} != {"LUL", "lingula"}


def _same_size(lesion: Mention, mention: Mention) -> bool:
    """An impression may give one of the dimensions, or their mean."""
    if "size_mm" not in lesion.values or "size_mm" not in mention.values:
        return False
    dimensions = lesion.values["dimensions_mm"].value if "dimensions_mm" in lesion.values else [lesion.get("size_mm")]
    return bool(min(dimensions) - 0.5 <= mention.values["size_mm"].value <= max(dimensions) + 0.5)


def _types_agree(lesion: Mention, mention: Mention, *, loosely: bool) -> bool:
    types = {lesion.types[0].value, mention.types[0].value}
    if len(types) == 1:
        return True
    return loosely and (
        not types.isdisjoint(VAGUE_TYPES) or types in (_SOLID_TYPES, {"nodule", "granuloma"}, {"mass", "cyst"})
    )
