"""Groups and their members: "nodules of 4 and 6 mm", "for example", bullets under a lead-in."""

from itertools import pairwise

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar.attributes import PLACE_FIELDS, Values, places_in_order, read_values, size_roles
from radrelay.lesions.grammar.compounds import DESCRIPTORS
from radrelay.lesions.grammar.likeness import differ
from radrelay.lesions.grammar.mentions import Mention, only, without
from radrelay.lesions.grammar.terms import Term

_INHERITED = (*DESCRIPTORS, *PLACE_FIELDS, "change", "procedure")


def split_items(terms: list[Term]) -> list[list[Term]]:
    """One run of terms for each size that is not another's history."""
    roles = size_roles(terms)
    sizes = [position for position, role in roles if role == "plain"]
    if not sizes:
        return [terms]
    half = len(roles) // 2
    if half > 1 and [role for _, role in roles] == [*["plain"] * half, "prior", *["plain"] * (half - 1)]:
        # "9 and 5 mm, previously 7 and 4 mm"
        earlier = [terms[position] for position, _ in roles[half:]]
        if roles[-1][0] - roles[half][0] <= 2 * (half - 1):
            cue = Term("time", "prior", earlier[0].start, earlier[0].start)
            current = split_items([term for term in terms[: roles[half][0]] if term.kind != "time"])
            return [[*item, cue, size] for item, size in zip(current, earlier, strict=False)]
    place_first = any(term.kind == "place" and term.value.sides for term in terms[: sizes[0]])
    cuts = [0]
    for left, right in pairwise(sizes):
        joins, depth = [], 0
        for position in range(left + 1, right):
            term = terms[position]
            if term.kind == "bracket":
                depth = max(0, depth + (1 if term.value == "open" else -1))
            elif term.kind == "join" and term.value != "or" and not depth:
                joins.append(position)
        strong = [position for position in joins if terms[position].value != "comma"]
        placed = [position for position in joins if place_first and terms[position + 1].kind == "place"]
        if joins:
            cuts.append((strong or placed or joins)[-1])
    return [terms[start:end] for start, end in pairwise([*cuts, len(terms)])]


def item_values(items: list[list[Term]]) -> list[Values]:
    """Where the places are listed apart from the sizes, they pair off in order; a single place holds them all."""
    values = [read_values(item, plural=False) for item in items]
    if not all("laterality" in own for own in values):
        places = places_in_order([term for item in items for term in item])
        if len(places) in (1, len(items)):
            for position, own in enumerate(values):
                for name in PLACE_FIELDS:
                    own.pop(name, None)
                own.update(places[position % len(places)])
    return values


def fold_lead_ins(mentions: list[Mention]) -> list[Mention]:
    """A group whose members have their own sizes gives way to them. Other examples only add to the group."""
    kept: list[Mention] = []
    position = 0
    while position < len(mentions):
        group = mentions[position]
        members = _members(mentions, position) if group.plural and group.assertion != "denied" else []
        position += 1 + len(members)
        sized = [member for member in members if "size_mm" in member.values]
        if not sized or [member.reference for member in members] == ["largest"]:
            _add_examples(group, members)
            kept.append(group)
            continue
        noun = group.types[0].span.start
        for member in members:
            # Of "nodules, some cavitary", any one may not be.
            partial = [name for name in DESCRIPTORS if name in group.values and group.values[name].span.start > noun]
            shared = without(only(group.values, *_INHERITED), *partial)
            if group.get("laterality") == "bilateral":
                shared.pop("laterality")
            member.fill(shared)
            member.reference = "additional" if group.reference == "additional" else "member"
        kept += [member for member in members if not member.opens_list or "size_mm" in member.values]
    return kept


def _members(mentions: list[Mention], position: int) -> list[Mention]:
    group = last = mentions[position]
    members: list[Mention] = []
    for index in range(position + 1, len(mentions)):
        mention = mentions[index]
        if mention.sentence.number - last.sentence.number > 1 + len(last.values):
            break
        if mention.assertion != "stated" and not (mention.opens_list and not members):
            break
        if mention.sentence.section.role != group.sentence.section.role or mention.reference == "definite":
            break
        marked = mention.reference in ("member", "largest")
        alike = mention.types[0].value == group.types[0].value
        listed = group.opens_list and "size_mm" in mention.values and mention.sentence.opens_line
        if not (marked or listed) and (mention.plural or not alike or mention.reference == "additional"):
            break
        if members and members[0].sentence.bullet and mention.sentence.opens_line and not mention.sentence.bullet:
            break
        members.append(mention)
        last = mention
    if not members or group.opens_list or members[0].reference == "member" or members[0].label:
        return members
    if members[0].reference == "largest":
        return members[: sum(m.reference == "member" or m.sentence is members[0].sentence for m in members)]
    if group.get("change") == "resolved":
        return []
    # With no cue, only a run of measured lesions that could make up the group is taken for it.
    measured = all("size_mm" in member.values for member in members) and "size_mm" not in group.values
    apart = members[0].sentence is not group.sentence and "lobe" not in group.values
    apart = apart and not any(differ(group, member, name) for member in members for name in ("change", "solidity"))
    return members if measured and (len(members) == group.count.value or (apart and len(members) > 1)) else []


def _add_examples(group: Mention, examples: list[Mention]) -> None:
    for example in examples:
        group.fill(only(example.values, "size_mm", "dimensions_mm", "prior_size_mm", "suv", *DESCRIPTORS))
        if example.reference == "largest":
            group.remeasure(only(example.values, "size_mm", "dimensions_mm"))
    sides = [e.values["laterality"] for e in examples if "laterality" in e.values and e.reference != "largest"]
    if sides and "laterality" not in group.values:
        one_side = len({side.value for side in sides}) == 1
        group.values["laterality"] = (
            sides[0] if one_side else Stated("bilateral", Span(sides[0].span.start, sides[-1].span.end))
        )
