"""Phrases that only say more about a lesion, such as "with pleural tags" or "likely a granuloma" after it."""

from radrelay.lesions.grammar.attributes import PLACE_FIELDS, SIZE_FIELDS, read_values
from radrelay.lesions.grammar.compounds import DESCRIPTORS, Noun
from radrelay.lesions.grammar.mentions import Mention, only, without
from radrelay.lesions.grammar.naming import own_terms
from radrelay.lesions.grammar.phrases import Phrase
from radrelay.lesions.grammar.sites import stated_site
from radrelay.lesions.grammar.terms import Term, has


def before_aside(phrase: Phrase) -> list[Term]:
    """A measured item whose first noun comes only in an aside: "4 mm, lingula, likely a lymph node"."""
    if phrase.head.kind != "finding":
        return []
    opening = phrase.opening
    aside = next((n for n, term in enumerate(opening) if term.kind in ("reading", "relation", "with", "doubt")), 0)
    return opening[:aside] if has(opening[:aside], "size") else []


def is_aside(phrase: Phrase, link: str, owner: Mention) -> bool:
    """Whether a subordinate phrase only says more about the lesion before it."""
    if phrase.head.kind != "noun":
        return phrase.head.kind == "finding"
    noun: Noun = phrase.head.value
    if any(term.kind in ("correction", "rank") or term.value == "not" for term in phrase.lead):
        return False
    if "size_mm" in owner.values and has(phrase.modifiers, "size"):
        return False
    if link in ("reading", "verb"):
        if link == "verb" and owner.site != "lung" and stated_site(phrase, about_chest=False) == "lung":
            return False
        return owner.focal or "size_mm" in owner.values
    vague = noun.diagnosis or all(stated.value == "opacity" for stated in noun.types)
    focal = any(term.means("shape", "focal") or term.kind == "size" for term in phrase.modifiers)
    return owner.focal and vague and not focal


def add_aside(owner: Mention, phrase: Phrase, link: str, assertion: str) -> bool:
    """Adds what an aside says of the lesion. False where the sentence has moved on to something else."""
    favoured = link in ("reading", "verb") and not any(term.means("reading", "possible") for term in phrase.lead)
    if favoured and assertion == "stated":
        elsewhere = stated_site(phrase, about_chest=True) == "other" and phrase.head.kind == "noun"
        if phrase.head.value == "artefact" or (elsewhere and not phrase.head.value.diagnosis):
            owner.assertion = "denied"
        elif phrase.head.value == "other" and stated_site(phrase, about_chest=True) in ("other", "zone"):
            owner.site = owner.site if "lobe" in owner.values else "other"
    if phrase.head.value == "other" and link != "reading":
        return False
    if assertion != "stated":  # "without necrosis or calcification"
        denials = read_values(phrase.opening + phrase.tail, plural=owner.plural)
        owner.fill(only(denials, "calcification", "cavitation", "suv"))
        return True
    values = read_values(own_terms(Phrase([], [], phrase.head, phrase.tail)), plural=owner.plural)
    if link in ("reading", "verb") and phrase.head.kind == "noun":
        named = read_values(phrase.modifiers, plural=owner.plural)
        values = (named if favoured else without(named, *DESCRIPTORS)) | values
    of_something_else = any(term.means("preposition", "of") for term in phrase.tail[:1])
    if link != "reading" and ("laterality" in owner.values or of_something_else):  # "with collapse of the lingula"
        values = without(values, *PLACE_FIELDS)
    owner.fill(without(values, "change", "solidity") if link != "reading" else values)
    return True


def add_component(owner: Mention, phrase: Phrase) -> None:
    """The solid part of a part-solid nodule has a size of its own."""
    values = read_values(phrase.modifiers + phrase.tail, plural=False)
    if "size_mm" in values:
        owner.values.setdefault("solid_component_mm", values["size_mm"])
    sizes = [term for term in phrase.modifiers + phrase.tail if term.kind == "size"]
    if len(sizes) > 1 and sizes[1].value.largest_mm > sizes[0].value.largest_mm and "prior_size_mm" not in values:
        owner.fill(read_values(sizes[1:2], plural=False))
    glassy = owner.get("solidity") == "ground-glass" or any(term.value == "ground-glass" for term in phrase.terms)
    if glassy or (sizes and "solidity" not in owner.values and owner.types[0].value == "nodule"):
        owner.values["solidity"] = phrase.head.stating("part-solid")
    owner.fill(without(values, *SIZE_FIELDS, "prior_size_mm", "change", "solidity"))


def inherit(mention: Mention, host: Phrase, link: str) -> None:
    """A lesion named as the reading of something else, or within it, is where that is."""
    values = read_values(own_terms(host), plural=mention.plural)
    if link == "reading" and host.head.value != "diagnosis":
        mention.fill(values)
    elif host.head.value == "lung" or host.head.kind == "noun":
        mention.fill(only(values, *PLACE_FIELDS))


def share_place(mention: Mention, following: list[Phrase]) -> None:
    """In "nodules, cysts and scars in both lungs", the place is that of them all."""
    for phrase in following:
        apart = phrase.has("size", "negation") or has(phrase.modifiers, "determiner")
        if (
            apart
            or phrase.link != "join"
            or (phrase.modifiers and not mention.plural)
            or "laterality" in mention.values
        ):
            return
        if phrase.tail:
            if phrase.head.value != "other" or stated_site(phrase, about_chest=False) == "lung":
                mention.fill(only(read_values(phrase.tail, plural=mention.plural), *PLACE_FIELDS))
            return


def share_predicate(first: Mention, before: Phrase, second: Mention, phrase: Phrase) -> None:
    """What is said of two lesions at once: "A and B have resolved"."""
    if has(phrase.lead, "likewise"):  # "A has resolved, as has B"
        second.fill(only(first.values, "change"))
        second.assertion = first.assertion
    if has(before.tail, "verb") or not any(term.value == "and" for term in phrase.lead):
        return
    if has(before.lead[-3:], "change") and not phrase.has("verb", "change", "negation", "word"):
        second.fill(only(first.values, "change"))  # "resolution of A and B"
    elif not second.plural and any(term.means("verb", "are") for term in phrase.tail):
        first.fill(only(second.values, "change"))
        first.assertion = second.assertion
