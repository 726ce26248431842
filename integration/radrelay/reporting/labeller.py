"""The findings that a report names, each with how firmly it is stated."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from radrelay.core.errors import MalformedInputError
from radrelay.core.mappings import Mappings
from radrelay.reporting.lexicon import Cue, Lexicon, Word
from radrelay.reporting.lexicon import Status as Status
from radrelay.reporting.paraphrases import is_elsewhere, with_described_findings
from radrelay.reporting.sections import Sentence, read_sentences

MAX_CHARACTERS = 2_000_000
_UNSTATED: tuple[Cue, ...] = (Status.ABSENT, "aside")


@dataclass(frozen=True, slots=True)
class Mention:
    finding: str
    status: Status
    start: int
    end: int


class Labeller:
    """Keeps nothing between calls, so threads may share one."""

    def __init__(self, mappings: Mappings) -> None:
        self.lexicon = Lexicon(mappings)

    def label(self, text: str, more_findings: Mapping[str, str] | None = None) -> list[Mention]:
        """A cue covers the list of findings that it opens or closes. A finding with no cue is present.

        `more_findings` maps further phrases, such as a model's own labels, to the findings that they name.
        """
        stating = (sentence for sentence in self.sentences(text, more_findings) if sentence.states_findings)
        return [mention for sentence in stating for mention in self.mentions(sentence)]

    def sentences(self, text: str, more_findings: Mapping[str, str] | None = None) -> list[Sentence]:
        if len(text) > MAX_CHARACTERS:
            raise MalformedInputError(f"The report has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
        return read_sentences(text, self.lexicon.words(text, more_findings), self.lexicon)

    def mentions(self, sentence: Sentence) -> list[Mention]:
        found = []
        for is_end, words in groupby(sentence.words, lambda word: word.has("clause_end")):
            if not is_end:
                clause = with_described_findings(list(words))
                doubtful = (at for at, word in enumerate(clause) if word.sense.finding in self.lexicon.also_elsewhere)
                lookalikes = {id(clause[at]) for at in doubtful if is_elsewhere(clause, at)}
                found += [
                    Mention(word.sense.finding, cue, word.start, word.end)
                    for word, cue in _without_field_name(clause, _Scopes(clause).cued)
                    if word.sense.finding and cue != "aside" and id(word) not in lookalikes
                ]
        return sorted(found, key=lambda mention: mention.start)


def affirmed(mentions: Iterable[Mention]) -> set[str]:
    """The findings that are stated, firmly or not."""
    return {mention.finding for mention in mentions if mention.status is not Status.ABSENT}


class _Scopes:
    """Reads a clause item by item, and gives each finding the cue that covers it."""

    def __init__(self, clause: Sequence[Word]) -> None:
        self.cued: list[tuple[Word, Cue]] = []
        self._cue: Cue = Status.PRESENT
        self._list_start = 0  # the first of the findings that a closing cue would cover
        self._is_subject = True  # whether those opened their statement, as in "A and B are possible"
        self._is_complete = False  # whether the statement has had its verb
        self._follows_finding = False
        self._last_or = max((word.start for word in clause if word.has("or")), default=-1)
        for item in _items(clause):
            self._begin(item)
            self._read(item)
            self._follows_finding = item[-1].sense.finding is not None

    def _begin(self, item: Sequence[Word]) -> None:
        opener = item[0]
        if opener.has("or"):
            if self._cue is Status.PRESENT and self._follows_finding:  # "scar or atelectasis"
                self._cue = Status.POSSIBLE
                self._cover(Status.POSSIBLE, len(self.cued) - 1)
        elif opener.has("statement_start") or self._is_complete or self._stands_alone(item):
            self._cue, self._list_start = Status.PRESENT, len(self.cued)
            self._is_subject, self._is_complete = not opener.has("statement_start"), False

    def _stands_alone(self, item: Sequence[Word]) -> bool:
        """As the second item of "no pneumothorax, small effusion" does, unlike "no mass, large effusion or edema"."""
        ends_plural_subject = self._is_subject and any(word.has("plural_verb") for word in item)
        if any(word.has("affirming") for word in item):
            return not ends_plural_subject
        described = any(word.has("describing") for word in item) or (len(item) > 1 and item[1].sense.opens is not None)
        return described and self._cue in _UNSTATED and self._last_or < item[0].start

    def _read(self, item: Sequence[Word]) -> None:
        first = len(self.cued)
        for at, word in enumerate(item):
            sense = word.sense
            if sense.finding:
                self._list_start = self._list_start if self._is_subject else len(self.cued)
                self.cued.append((word, self._cue if self._cue in _UNSTATED else word.status or self._cue))
            elif sense.closes and not (sense.opens and _goes_on(item, at)):
                if len(self.cued) > first:
                    self._close(sense.closes, max(self._list_start, 0 if item[0].has("and", "or") else first))
                elif at == 1 and item[0].has("comma", "colon"):  # "the effusion, once large, has resolved"
                    self._close(sense.closes, max(first - 1, 0))
            elif sense.opens:
                if self._cue not in _UNSTATED:  # "no suspected mass"
                    self._cue = sense.opens
                self._list_start, self._is_subject, self._is_complete = len(self.cued), False, False
            elif word.has("verb", "plural_verb") and len(self.cued) > first:
                self._is_complete = True

    def _close(self, cue: Cue, start: int) -> None:
        self._cover(cue, start)
        self._cue, self._list_start, self._is_subject = Status.PRESENT, len(self.cued), True

    def _cover(self, cue: Cue, start: int) -> None:
        # "No mass is suspected" stays a denial.
        self.cued[start:] = [(word, old if old in _UNSTATED else cue) for word, old in self.cued[start:]]


def _items(clause: Sequence[Word]) -> Iterator[list[Word]]:
    item: list[Word] = []
    for word in clause:
        # Dictation drops commas: "no pneumothorax small effusion".
        follows_finding = item and item[-1].sense.finding and not item[-1].has("filler")
        unpunctuated = follows_finding and word.has("affirming") and not (word.sense.finding or word.has("verb"))
        if item and (unpunctuated or word.has("comma", "and", "or", "statement_start")):
            yield item
            item = []
        item.append(word)
    yield item


def _goes_on(item: Sequence[Word], at: int) -> bool:
    return at + 1 < len(item) and not item[at + 1].has("sentence_end")


def _without_field_name(clause: Sequence[Word], cued: list[tuple[Word, Cue]]) -> list[tuple[Word, Cue]]:
    """The first word of "Effusion: there is no effusion" states nothing."""
    if len(cued) > 1 and cued[0][0] is clause[0] and clause[1].has("colon"):
        return cued[any(word.sense.finding == clause[0].sense.finding for word, _ in cued[1:]) :]
    return cued
