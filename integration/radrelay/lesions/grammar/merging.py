"""Merges the mentions of one lesion: later sentences, the impression, and addenda."""

from collections import defaultdict
from dataclasses import dataclass, field

from radrelay.lesions.grammar.addenda import apply_addendum
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, Values
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.likeness import can_repeat, differ, likeness, same_size, types_agree
from radrelay.lesions.grammar.mentions import Mention, only, without
from radrelay.lesions.grammar.sentences import Section, Sentence

_CANDIDATES = 12
"""How many lesions of each kind of likeness a mention is compared with, which keeps a huge report linear."""
_LATER_IMAGING = ("procedure", "change", "time")


@dataclass(slots=True, eq=False)
class _Entry:
    lesion: Mention
    sentence: Sentence
    """Where it was last mentioned."""
    order: int
    sections: set[Section] = field(default_factory=set)


def merge_mentions(mentions: list[Mention], *, is_report: bool) -> list[Mention]:
    """One mention for each lesion, holding all that is said of it."""
    register = _Register(is_report)
    for mention in sorted(mentions, key=_precedence):
        register.add(mention)
    lesions = [entry.lesion for entry in register.entries if entry.lesion.assertion == "stated"]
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
        if mention.sentence.addendum and apply_addendum(
            mention, [e.lesion for e in candidates if e.lesion.sentence is not mention.sentence]
        ):
            return
        is_background = not (mention.focal or "size_mm" in mention.values or mention.reference == "definite")
        if mention.assertion == "denied" or is_background:
            return
        matches = [
            entry
            for entry in candidates
            if can_repeat(
                entry.lesion, mention, is_report=self._is_report, same_sentence=entry.sentence is mention.sentence
            )
        ]
        entry = max(
            matches, key=lambda entry: (likeness(entry.lesion, mention.values, mention), entry.order), default=None
        )
        if entry is None and self._is_report and mention.sentence.section.role == "impression":
            entry = _contradicted(mention, candidates)
        if entry:
            for shown in matches if mention.plural else [entry]:
                shown.lesion.note_study(mention.values.get("procedure"))
            self._merge(entry, mention, ambiguous=len(matches) > 1)
        elif mention.assertion == "stated" and (mention.focal or "size_mm" in mention.values):
            entry = _Entry(mention, mention.sentence, len(self.entries), {mention.sentence.section})
            self.entries.append(entry)
            for key in _keys(mention.values, mention.label):
                self._alike[key].append(entry)

    def _is_later_measurement(self, mention: Mention) -> bool:
        if self._is_report:
            return mention.reference == "definite" and "prior_size_mm" in mention.values
        return not mention.sentence.kinds.isdisjoint(_LATER_IMAGING)

    def _candidates(self, mention: Mention) -> list[_Entry]:
        found = self.entries[-_CANDIDATES:]
        for key in _keys(mention.values, mention.label) + _keys(mention.superseded, None):
            found += self._alike[key][-_CANDIDATES:]
        return [entry for entry in dict.fromkeys(found) if entry.lesion.assertion == "stated"]

    def _merge(self, entry: _Entry, mention: Mention, *, ambiguous: bool) -> None:
        lesion, values = entry.lesion, mention.values
        entry.sentence = mention.sentence
        entry.sections.add(mention.sentence.section)
        if mention.sentence.section.role == "indication" and self._is_report:
            return
        lesion.repeats.append(mention)
        values = without(values, "certainty")
        if mention.get("change") == "resolved" and not self._is_report:
            return  # a case history still had the lesion
        if mention.plural and (not lesion.plural or ambiguous):
            return
        if lesion.plural and not mention.plural:
            lesion.fill(only(values, *DESCRIPTORS, "suv", *(SIZE_FIELDS if mention.reference == "largest" else ())))
            return
        if ambiguous and self._is_report and not same_size(lesion, mention):
            values = without(values, *SIZE_FIELDS) if "lobe" in lesion.values and "lobe" in values else {}
        if "specimen" in mention.sentence.kinds and not mention.new_study:
            values = only(values, *SIZE_FIELDS, *PLACE_FIELDS)
        elif self._is_later_measurement(mention):
            lesion.remeasure(values)
        if lesion.plural and mention.reference == "definite" and not self._is_report:
            values = without(values, *PLACE_FIELDS)  # "the lesions in the lingula" are only some of them
        lesion.fill(values)
        if mention.focal and mention.assertion == "stated" and not (ambiguous and "laterality" not in values):
            lesion.types += mention.types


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
        and types_agree(entry.lesion, mention, loosely=True)
    ]
    for entry in open_entries:
        lesion = entry.lesion
        if same_size(lesion, mention) or ("lobe" in mention.values and lesion.get("lobe") == mention.get("lobe")):
            return entry
    if len(open_entries) == 1 and not differ(open_entries[0].lesion, mention, "laterality"):
        return None if differ(open_entries[0].lesion, mention, "size_mm") else open_entries[0]
    return None
