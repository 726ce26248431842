"""Turns text into terms: known phrases, numbers, sizes and punctuation, each with its offsets."""

import re
import string
from dataclasses import dataclass
from typing import Any

from radrelay.core.lesions import Span, Stated
from radrelay.lesions.grammar.measurements import BARE_SIZE, HEADING_UNIT, SIZE, read_bare_size, read_size
from radrelay.lesions.vocabulary import Vocabulary

_FOLDED = str.maketrans(
    string.ascii_uppercase + "×✕∗⨯‐‑‒–—−\xad∼～≤≥＜＞（），：；\u200b\ufeff",
    string.ascii_lowercase + "xxxx-------~~<><>(),:;  ",
)
_NOT_A_SIZE = r"(?!\.?\d|(?<!\d\d),\d|[\s-]{0,3}(?:[mc]m\b|x\s?\d))"
_STARTS_NUMBER = r"(?=\.?\d|[lio][\d.,]|[li]o\b|one|t[we]|th[ir]|f[oi]|six|sev|eig|ele|nin|poi)(?!(?:19|20)\d\d\b)"
_TOKEN = re.compile(
    r"(?! )(?:(?P<lung_rads>lung[\s-]{0,3}rads\W{0,3}(?:\(?(?:v|version)?\.?\s?(?:1\.[01]|20\d\d)\)?)?"
    r"(?:[\s:=*-]{0,12}(?:assessment|category|score|classification|cat|overall|final|is|of)\b\.?){0,4}"
    r"[\s:=*-]{0,12}(?P<category>[0-3]|4\s?[abx]?(?![a-rt-z]))s?\b(?![.,]\d))"
    rf"|(?P<series>(?:series|ser|se)\b[\s.:#]{{0,12}}(?P<series_number>\d{{1,5}}){_NOT_A_SIZE})"
    rf"|(?P<image>(?:images?|img|ima?|slice)\b(?:[\s.:#]|number|no\b){{0,12}}(?P<image_number>\d{{1,5}}){_NOT_A_SIZE})"
    rf"|(?P<size>{_STARTS_NUMBER}{SIZE})"
    rf"|(?P<keyed_size>[(\[](?:in\s)?{HEADING_UNIT}[)\]]\s{{0,12}}[:=]\s{{0,40}}{BARE_SIZE})"
    r"|(?P<date>(?:19|20)\d\d;\d{1,4}:\d{1,5}"  # a journal's year, volume and page
    r"|\d{1,4}[/.-]\d{1,2}[/.-]\d{2,4}\b|(?:\d{1,2}/)?(?:19|20)\d\d\b)"
    r"|(?P<pair>(?P<pair_series>\d{1,4})"
    rf"(?::(?:\s(?!\d+,\d))?|(?<=\d)[/;]\s?(?=\d{{1,4}}[),]))(?P<pair_image>\d{{1,4}}){_NOT_A_SIZE})"
    r"|(?P<number>\d++(?:[.,]\d{1,2}(?!\d))?(?![^\W_]))"
    r"|(?P<word>suv(?:max)?(?=\d)|[a-z]{4,20}+(?=\d[\d.]{0,3}\s{0,2}[mc]m\b)"
    # Words that have run together; the vocabulary joins "micro" and "nodule" again.
    r"|(?=[a-z]{7})(?:[a-z]{1,20}?(?=nodule|(?<=lobe)m|(?<=lung)mass)|nodules?(?=[a-z]{2})"
    r"|(?:left|right)(?=upper|middle|lower))|[^\W_]+)"
    r"|(?P<mark>[.!?,;:()\[\]<>|&]|(?<=\s)-(?=\s)))"
)
_MARKS = {
    **dict.fromkeys(".!?", ("stop", "any")),
    **dict.fromkeys(",|", ("join", "comma")),
    **dict.fromkeys("([", ("bracket", "open")),
    **dict.fromkeys(")]", ("bracket", "close")),
    "&": ("join", "and"),
    ";": ("join", "clause"),
    ":": ("colon", "colon"),
    "-": ("colon", "dash"),
    "<": ("bound", "upper"),
    ">": ("bound", "lower"),
}
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_NUMBER = 12


@dataclass(slots=True)
class Term:
    kind: str
    """A table of the vocabulary, a kind of token, or `word` for a run of unknown words."""
    value: Any
    start: int
    end: int

    def means(self, kind: str, *values: str) -> bool:
        return self.kind == kind and self.value in values

    def stating(self, value: Any) -> Stated[Any]:
        return Stated(value, Span(self.start, self.end))


def has(terms: list[Term], *kinds: str) -> bool:
    return bool([term for term in terms if term.kind in kinds])  # on short lists, quicker than a generator


def fold(text: str) -> str:
    """Lower case and plain punctuation, with every character left in its position."""
    return text.translate(_FOLDED).replace("\\n", " \n")


def read_terms(folded: str, start: int, end: int, vocabulary: Vocabulary) -> list[Term]:
    tokens = list(_TOKEN.finditer(folded, start, end))
    words = [vocabulary.spelling(token[0]) if token.lastgroup == "word" else None for token in tokens]
    words.append(None)
    meanings, prefixes = vocabulary.meanings, vocabulary.prefixes
    terms: list[Term] = []
    position = 0
    while position < len(tokens):
        token, key = tokens[position], words[position]
        if key is None:
            terms += _literal(token)
            position += 1
            continue
        found, last, ahead = meanings.get(key), position, position + 1
        while key in prefixes:
            if len(key) == 1 and ahead < len(tokens) and tokens[ahead][0] == ".":  # e.g., i.e.
                ahead += 1
            following = words[ahead]
            if following is None:
                break
            key += following
            if key in meanings:
                found, last = meanings[key], ahead
            ahead += 1
        if found:
            terms += [Term(kind, value, token.start(), tokens[last].end()) for kind, value in found]
        elif terms and terms[-1].kind == "word":
            terms[-1].end = token.end()
        else:
            terms.append(Term("word", "plain", *token.span()))
        position = last + 1
    return terms


def _literal(token: re.Match[str]) -> list[Term]:
    match token.lastgroup:
        case "mark":
            return [Term(*_MARKS[token[0]], *token.span())]
        case "size":
            return [Term("size", read_size(token), *token.span())]
        case "keyed_size":  # "Size (mm): 6"
            size = Term("size", read_bare_size(token, token["heading_unit"]), *token.span("bare"))
            return [Term("colon", "colon", token.start(), size.start), size]
        case "number" if len(token[0]) <= _LONGEST_NUMBER:
            return [Term("number", float(token[0].replace(",", ".")), *token.span())]
        case "series" | "image" as kind:
            return [Term(kind, int(token[f"{kind}_number"]), *token.span())]
        case "pair":
            return [Term(kind, int(token[f"pair_{kind}"]), *token.span(f"pair_{kind}")) for kind in ("series", "image")]
        case "lung_rads":
            return [Term("lung_rads", "".join(token["category"].split()).upper(), *token.span())]
        case _:
            year = _YEAR.search(token[0])
            return [Term("date", int(year[0]) if year else None, *token.span())]
