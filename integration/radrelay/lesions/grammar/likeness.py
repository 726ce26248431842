"""Says whether two mentions can be of one lesion, and how alike they are."""

from radrelay.lesions.grammar.attributes import PLACE_FIELDS, Values
from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention

_KINDRED_TYPES = ({"nodule", "mass"}, {"nodule", "granuloma"}, {"mass", "cyst"})
_LOBES_AT = {"upper": ("RUL", "LUL", "lingula"), "middle": ("RML", "lingula"), "lower": ("RLL", "LLL")}


def can_repeat(lesion: Mention, mention: Mention, *, is_report: bool, same_sentence: bool) -> bool:
    """A report's findings list each lesion once, so there a repeat needs a cue. A narrative returns to its lesions."""
    if mention.label and lesion.label:
        return mention.label == lesion.label
    if places_differ(lesion, mention) or differ(lesion, mention, "image"):
        return False
    definite = mention.reference in ("definite", "largest")
    elsewhere = mention.sentence.section.role != lesion.sentence.section.role or mention.sentence.addendum
    retold = mention.new_study or "specimen" in mention.sentence.kinds or differ(lesion, mention, "procedure")
    expected = definite or elsewhere or retold or not is_report
    measured, alike = "size_mm" in mention.values, same_size(lesion, mention)
    if same_sentence and not (definite or retold or (mention.plural and elsewhere)):
        return False
    if mention.reference == lesion.reference == "member" and not (elsewhere or retold):
        return False
    if mention.reference == "additional":
        return elsewhere and (alike or (not measured and lesion.plural == mention.plural))
    opposed = differ(lesion, mention, "calcification") or (is_report and differ(lesion, mention, "solidity"))
    if opposed or not types_agree(lesion, mention, loosely=expected):
        return elsewhere and alike
    if mention.get("change") == "new" and lesion.get("change") != "new" and not (elsewhere or definite):
        return False
    if is_report and (mention.get("change") == "resolved") != (lesion.get("change") == "resolved"):
        return definite and (alike or not (measured or "laterality" in mention.values))
    if mention.plural and not lesion.plural:  # a summary of lesions that are already listed
        kindred = lesion.types[0].value == mention.types[0].value or mention.types[0].value in VAGUE_TYPES
        return (definite or elsewhere) and (is_report or kindred)
    if lesion.plural and not mention.plural:
        return alike or mention.reference == "largest" or (not measured and (definite or elsewhere))
    if measured and "size_mm" in lesion.values and not alike:
        return retold or (definite and (not is_report or "prior_size_mm" in mention.values))
    adds_nothing = all(mention.get(name) in (None, lesion.get(name)) for name in PLACE_FIELDS) and not measured
    return expected or adds_nothing


def likeness(lesion: Mention, values: Values, mention: Mention) -> int:
    weights = {"size_mm": 4, "image": 4, "lobe": 3, "laterality": 1, "solidity": 1, "calcification": 1, "margin": 1}
    same = sum(weight for name, weight in weights.items() if name in values and values[name].value == lesion.get(name))
    return same + (lesion.types[0].value == mention.types[0].value) + (lesion.plural == mention.plural)


def differ(lesion: Mention, mention: Mention, name: str) -> bool:
    return name in lesion.values and name in mention.values and lesion.get(name) != mention.get(name)


def places_differ(lesion: Mention, mention: Mention) -> bool:
    if {lesion.get("laterality"), mention.get("laterality")} == {"left", "right"}:
        return True
    if mention.level and "lobe" in lesion.values:
        return lesion.get("lobe") not in _LOBES_AT[mention.level.value]
    return differ(lesion, mention, "lobe") and {lesion.get("lobe"), mention.get("lobe")} != {"LUL", "lingula"}


def same_size(lesion: Mention, mention: Mention) -> bool:
    """An impression may give one of the dimensions, or their mean."""
    if "size_mm" not in lesion.values or "size_mm" not in mention.values:
        return False
    written = lesion.values.get("dimensions_mm")
    dimensions = written.value if written else [lesion.values["size_mm"].value]
    return bool(min(dimensions) - 0.5 <= mention.values["size_mm"].value <= max(dimensions) + 0.5)


def types_agree(lesion: Mention, mention: Mention, *, loosely: bool) -> bool:
    types = {lesion.types[0].value, mention.types[0].value}
    if len(types) == 1:
        return True
    return loosely and (not types.isdisjoint(VAGUE_TYPES) or types in _KINDRED_TYPES)
