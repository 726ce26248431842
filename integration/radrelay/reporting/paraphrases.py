"""Findings that a clause states in several words ("the heart is mildly enlarged"), and their look-alikes."""

from collections.abc import Iterator, Sequence

from radrelay.reporting.lexicon import Role, Sense, Status, Word

_REACH = 10
_JOINS: tuple[Role, ...] = ("comma", "and", "or")


def with_described_findings(clause: Sequence[Word]) -> list[Word]:
    """Each such finding follows the last of its own words, so that a cue among them covers it."""
    added: dict[int, list[Word]] = {}
    for at, state in enumerate(clause):
        if not state.sense.states:
            continue
        for part in list(_subjects(clause, at)) or _described(clause, at):
            first, last = sorted((at, part))
            has_verb = any(word.has("verb", "plural_verb") for word in clause[first:last])
            role: Role = "affirming" if has_verb else "describing"
            for finding in clause[part].sense.part_of:
                if status := state.sense.states.get(finding):
                    settled = None if status is Status.PRESENT else status
                    word = Word(clause[first].start, clause[last].end, Sense(finding, roles={role}), settled)
                    added.setdefault(last, []).append(word)
    return [each for at, word in enumerate(clause) for each in (word, *added.get(at, ()))]


def is_elsewhere(clause: Sequence[Word], at: int) -> bool:
    """Whether the finding at this place is another organ's: "thyroid nodule", "a mass in the left breast"."""
    before, after = reversed(clause[max(0, at - _REACH) : at]), clause[at + 1 : at + _REACH]
    owner = next((word for word in before if word.has("elsewhere") or not word.has("filler", "colon")), None)
    if owner and owner.has("elsewhere"):
        return True
    linked = False
    for word in after:
        if word.has("elsewhere") or not word.has("filler", "link", "verb", "plural_verb"):
            return linked and word.has("elsewhere")
        linked = linked or word.has("link")
    return False


def _subjects(clause: Sequence[Word], at: int) -> Iterator[int]:
    """The parts before a state that it is said of: "the heart and mediastinum are normal"."""
    following = clause[at + 1] if at + 1 < len(clause) else None
    describes_next = following is not None and _is_noun(following)
    plural = False
    for place in range(at - 1, max(-1, at - _REACH), -1):
        word = clause[place]
        if word.sense.part_of:
            yield place
            if not plural:
                return
            describes_next = False
        elif word.has(*_JOINS):
            if describes_next:
                return
        elif not (word.sense.states or word.sense.opens or word.has("filler", "link", "verb", "plural_verb", "colon")):
            return
        plural = plural or word.has("plural_verb")


def _described(clause: Sequence[Word], at: int) -> Iterator[int]:
    """The part after a state that it is said of: "enlargement of the heart", "tortuous, calcified aorta"."""
    joined = False
    for place in range(at + 1, min(len(clause), at + _REACH)):
        word = clause[place]
        if word.sense.part_of and not joined:
            yield place
        if word.sense.part_of or not (word.sense.states or word.has("filler", "link", *_JOINS)):
            return
        joined = word.has(*_JOINS) or (joined and not word.sense.states)


def _is_noun(word: Word) -> bool:
    sense = word.sense
    return bool(sense.finding or sense.part_of) or word.has("anatomy", "elsewhere") or sense == Sense()
