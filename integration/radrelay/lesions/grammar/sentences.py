"""Splits a text into sentences and says which section each belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from radrelay.core.lines import read_blocks
from radrelay.lesions.grammar.compounds import join_compounds
from radrelay.lesions.grammar.places import settle_relative_places
from radrelay.lesions.grammar.tables import Row, read_rows
from radrelay.lesions.grammar.terms import Term, fold, has, read_terms
from radrelay.lesions.vocabulary import Vocabulary

_PREAMBLE = ("indication", "exam", "comparison")
_LONGEST_HEADING = 9
_NESTED_HEADINGS = 4
_HEADING_PARTS = {"site", "place", "word", "join", "finding", "heading", "bracket"}


@dataclass(slots=True, eq=False)
class Section:
    role: str
    """A key of `[heading]`, or `body` under no heading."""
    site: str | None = None
    """`lung` or `other` under an anatomical heading."""
    place: Term | None = None


@dataclass(slots=True, eq=False)
class Sentence:
    terms: list[Term]
    opens_paragraph: bool
    opens_line: bool
    bullet: bool
    number: int = 0
    section: Section = field(default_factory=lambda: Section("body"))
    addendum: bool = False
    row: Row | None = None
    kinds: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Document:
    text: str
    sentences: list[Sentence]
    is_report: bool
    """An imaging report, as against a note, a case report or a caption."""
    about_chest: bool
    names_organ: bool


def read_document(text: str, vocabulary: Vocabulary) -> Document:
    sentences = list(_sentences(text, vocabulary))
    if sentences and has(sentences[0].terms, "thyroid_study") and not has(sentences[0].terms, "verb"):
        for sentence in sentences:
            sentence.terms = [term for term in sentence.terms if term.kind != "place" or not term.value.lobes]
    settle_relative_places(sentence.terms for sentence in sentences)
    in_chest = [(sentence, term) for sentence in sentences for term in sentence.terms if _is_in_chest(term)]
    names_organ = any(term.means("site", "organ") for sentence in sentences for term in sentence.terms)
    _assign_sections(sentences)
    _mark_addenda(sentences)
    _close_preambles(sentences)
    title = [term for s in sentences if s.section.role == "exam" for term in s.terms]
    if has(title, "procedure") and any(t.means("site", "organ") for t in title) and not any(map(_is_in_chest, title)):
        in_chest = _plainly_in_chest([pair for pair in in_chest if pair[0].section.role not in _PREAMBLE], title)
    roles = {sentence.section.role for sentence in sentences}
    is_report = "note" not in roles and any(
        sentence.section.site or sentence.section.role in ("findings", "impression", "exam", "comparison")
        for sentence in sentences
    )
    for number, sentence in enumerate(sentences):
        sentence.number = number
        for term in sentence.terms:
            if term.kind == "heading" or (term.kind == "specimen" and is_report):
                term.kind = "word"
        sentence.kinds = {term.kind for term in sentence.terms}
    return Document(text, sentences, is_report, bool(in_chest), names_organ)


def _is_in_chest(term: Term) -> bool:
    if term.kind == "place":
        return bool(term.value.anchor == "lung" or (term.value.anchor and term.value.sides))
    return term.kind == "site" and term.value == "chest"


def _plainly_in_chest(named: list[tuple[Sentence, Term]], title: list[Term]) -> list[tuple[Sentence, Term]]:
    """In a study of another part, which may have an apex or a "superior right lobe" of its own."""
    shows_chest = any(term.kind == "site" for _, term in named)
    by_ct = any(term.value in ("CT", "PET/CT") for term in title)  # which often takes in the ends of the lungs
    for sentence, term in named:
        doubtful = term.kind == "place" and not term.value.only_lung and sentence.section.site != "lung"
        if doubtful and (term.value.lobes or not (shows_chest or by_ct)):
            term.kind, term.value = "site", "neighbour"
    return [(sentence, term) for sentence, term in named if _is_in_chest(term)]


def _sentences(text: str, vocabulary: Vocabulary) -> Iterator[Sentence]:
    folded = fold(text)
    rows = read_rows(folded, vocabulary)
    for block in read_blocks(text, vocabulary.kinds, apart=rows):
        if row := rows.get(block.start):
            yield Sentence(row.terms, block.opens_paragraph, True, True, row=row)
            continue
        first, bullet = True, block.bullet
        for terms in _split(read_terms(folded, block.start, block.end, vocabulary)):
            if len(terms) == 1 and terms[0].kind == "number":  # the "2." of a list written on one line
                bullet = True
                continue
            for part in filter(None, _apart_from_orders(terms)):
                yield Sentence(join_compounds(part), first and block.opens_paragraph, first, bullet)
                first = bullet = False


def _apart_from_orders(terms: list[Term]) -> list[list[Term]]:
    """From a clause that gives orders to the reader, the rest of the sentence is one term that states nothing."""
    clause, ordering = 0, ("anywhere", "addressed") if has(terms, "addressee") else ("anywhere",)
    for position, term in enumerate(terms):
        if term.kind == "instruction" and (term.value in ordering or (term.value == "first" and position == clause)):
            names_lesion = has(terms[clause:], "lesion", "lesions")
            return [terms[:clause], [Term("instruction", names_lesion, terms[clause].start, terms[-1].end)]]
        if term.kind in ("instruction", "addressee"):
            term.kind = "word"
        elif term.kind in ("colon", "bracket") or term.means("join", "clause", "comma"):
            clause = position + 1
    return [terms]


def _split(terms: list[Term]) -> Iterator[list[Term]]:
    sentence: list[Term] = []
    abbreviation_end = -1
    bracketed = False
    for position, term in enumerate(terms):
        following = terms[position + 1] if position + 1 < len(terms) else None
        bracketed = term.value == "open" or (bracketed and term.kind not in ("bracket", "stop"))
        if bracketed and term.means("join", "clause"):
            term.value = "comma"
        if term.kind == "abbreviation":
            abbreviation_end = term.end
        elif term.kind == "stop":
            kinds = [t.kind for t in sentence[-2:]]
            before_noun = following is not None and following.kind == "lesion" and len(sentence) <= 3
            # "A 2 cm. nodule"
            within_phrase = kinds == ["determiner", "size"] or (before_noun and kinds in (["size"], ["colon", "size"]))
            if term.start != abbreviation_end and not within_phrase:
                yield sentence
                sentence = []
        elif following and following.value == "colon" and term.means("heading", "findings", "impression"):
            if len(sentence) > 2:
                yield sentence
                sentence = []
            sentence.append(term)
        elif not (term.kind == "heading" and _is_other_word(term, sentence, following)):
            sentence.append(term)
    yield sentence


def _is_other_word(heading: Term, before: list[Term], following: Term | None) -> bool:
    """Whether the word also has a meaning of its own, and is not used as a title here."""
    doubled = bool(before) and before[-1].start == heading.start
    return doubled and following is not None and following.kind != "colon"


def _assign_sections(sentences: list[Sentence]) -> None:
    section = Section("body")
    for sentence in sentences:
        for _ in range(_NESTED_HEADINGS):
            if not (heading := _heading(sentence, section)):
                break
            section, length = heading
            # The rest of a title such as "CT findings" still says something.
            kept = [term for term in sentence.terms[:length] if term.kind == "procedure"]
            sentence.terms = kept + sentence.terms[length:]
        sentence.section = section


def _heading(sentence: Sentence, current: Section) -> tuple[Section, int] | None:
    """The section that the sentence opens, and how many terms its title takes."""
    terms = sentence.terms
    if not terms or sentence.row:
        return None
    colon = next((n for n, term in enumerate(terms[:_LONGEST_HEADING]) if term.kind == "colon"), None)
    for position, term in enumerate(terms[:2]):
        if term.means("heading", "addendum", "original") and (position == 0 or terms[0].kind == "word"):
            return Section(term.value), position + 1
    if colon is None and not (sentence.opens_line and len(terms) <= 2):
        return None
    label = terms[:colon]
    if not label:
        return None
    length = len(label) + 1
    is_title = len(label) <= 3 if colon is not None else label[0].start == label[-1].start
    if is_title and label[-1].kind == "heading" and label[0].kind not in ("time", "noun", "lung_rads"):
        return Section(label[-1].value, "lung" if has(label, "place") else None), length
    if colon is None or any(term.kind not in _HEADING_PARTS for term in label):
        return None
    sided = any(term.kind == "place" and term.value.sides for term in label)
    if terms[colon].value == "dash" and (sided or sentence.bullet or not sentence.opens_line):
        return None
    role = "findings" if current.role in _PREAMBLE else current.role
    under_lungs = current.site == "lung" and len(label) == 1 and sided  # "Lungs:", then "Right:"
    places = [term for term in label if term.kind == "place" and (term.value.anchor == "lung" or under_lungs)]
    if places and not has(label, "finding"):
        return Section(role, "lung", places[0] if len(places[0].value.sides) == 1 else None), length
    if any(term.means("site", "chest") for term in label):
        return Section(role), length
    if label[-1].kind == "site" or label[-1].means("finding", "other"):
        return Section(role, "other"), length
    return None


def _close_preambles(sentences: list[Sentence]) -> None:
    """Where no heading opens the findings, they start at the next paragraph, or failing that the next line."""
    start = 0
    for end in range(1, len(sentences) + 1):
        section = sentences[start].section
        if end < len(sentences) and sentences[end].section is section:
            continue
        following = sentences[end].section if end < len(sentences) else Section("impression")
        if section.role in _PREAMBLE and (following.site or following.role == "impression"):
            rest = [sentence for sentence in sentences[start:end] if sentence.terms][1:]
            openings = [n for n, sentence in enumerate(rest) if sentence.opens_paragraph]
            if not following.site:
                openings += [n for n, sentence in enumerate(rest) if sentence.opens_line]
                openings += [] if section.role == "indication" else [0]
            findings = Section("findings")
            for sentence in rest[openings[0] :] if openings else []:
                sentence.section = findings
        start = end


def _mark_addenda(sentences: list[Sentence]) -> None:
    """An addendum below the report runs to the end; one above it runs until the report starts."""
    marked_original = any(sentence.section.role == "original" for sentence in sentences)
    inside = below_report = False
    for sentence in sentences:
        role = sentence.section.role
        if role == "addendum":
            inside = True
        elif role == "original" or not (below_report or marked_original):
            inside = False
        sentence.addendum = inside
        if not inside and role not in _PREAMBLE and has(sentence.terms, "noun", "finding"):
            below_report = True
