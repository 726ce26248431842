"""Reads a report's particulars, and gives each lesion its description, date, advice and place in the sequence."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import get_args

from radrelay.core.errors import ConfigurationError
from radrelay.core.lesions import Extraction, Lesion, Particulars, Span, Stated
from radrelay.core.mappings import Mappings
from radrelay.lesions.grammar.parser import Parse
from radrelay.lesions.grammar.sentences import Sentence
from radrelay.lesions.particulars.advice import Advice
from radrelay.lesions.particulars.dates import DateOrder, find_dates
from radrelay.lesions.particulars.passages import extent, passage

_FILE = "lesions/particulars.toml"
_LABEL_REACH = 40
"""How far before a date its label or cue may start."""
_SIGNATURE_REACH = 80
_NAME = re.compile(r"[\s:-]{0,8}([^\W\d_][^\d\r\n;(]{1,80}?)(?=[\s,]{0,9}(?:[\d\r\n;(]|\b(?:on|at|date)\b|$))", re.I)


class ParticularsReader:
    def __init__(self, mappings: Mappings) -> None:
        words = mappings.toml_over_shipped(_FILE)
        self._date_order: DateOrder = words["date_order"]
        if self._date_order not in get_args(DateOrder):
            raise ConfigurationError(f"In {_FILE}, date_order is one of {', '.join(get_args(DateOrder))}.")
        self._signers = [re.compile(_phrases(words[key]), re.I) for key in ("signed_by", "reported_by")]
        self._signed_on, self._performed_on, self._another_date = (
            re.compile(_phrases(words[key]) + ending, re.I)
            for key, ending in (("signed_on", r"\W*$"), ("performed_on", r"\W*$"), ("another_date", r"[^.;\n]*$"))
        )
        self._advice = Advice(*(re.compile(_phrases(words[key]), re.I) for key in ("advice", "next_steps")))

    def add_to(self, extraction: Extraction, parse: Parse) -> Extraction:
        document = parse.document
        sentences = [sentence for sentence in document.sentences if sentence.terms]
        dates = _Dates(document.text, self._date_order, self._another_date)
        signed_by, signed_on = self._signature(document.text, dates)
        # The dates and studies in a note are those of the examinations that it quotes.
        performed_on = self._exam_date(sentences, dates) if document.is_report else None
        advice = self._advice.of(parse)
        particulars = Particulars(
            signed_by=signed_by,
            signed_on=signed_on or dates.labelled(self._signed_on),
            procedure=parse.procedure,
            procedure_date=performed_on,
            lung_rads=parse.category,
            recommendations=advice.all,
        )
        starts = [sentence.terms[0].start for sentence in sentences]

        def completed(lesion: Lesion) -> Lesion:
            naming, measuring = (
                max(bisect_right(starts, span.start) - 1, 0)
                for span in (lesion.quote, (lesion.size_mm or lesion.lesion_type).span)
            )
            quoted_on = (
                None
                if document.is_report
                else _study_date(lesion, sentences[max(measuring - 1, 0) : measuring + 1], dates)
            )
            return replace(
                lesion,
                description=passage(document.text, extent(sentences[naming])) or passage(document.text, lesion.quote),
                procedure_date=performed_on or quoted_on,
                recommendation=advice.by_quote.get(lesion.quote),
            )

        return replace(extraction, lesions=_numbered(list(map(completed, extraction.lesions))), particulars=particulars)

    def _signature(self, text: str, dates: "_Dates") -> tuple[Stated[str] | None, Stated[str] | None]:
        """The latest signature; failing any, whoever reported."""
        for label in self._signers:
            signatures = []
            for name in filter(None, (_NAME.match(text, match.end()) for match in label.finditer(text))):
                start, end = name.span(1)
                following = dates.within(Span(start, end + _SIGNATURE_REACH))
                if following and following[0].span.start < end:  # "A. Name March 3, 2021" has no "on"
                    end = start + len(text[start : following[0].span.start].rstrip(" ,"))
                if end > start and text[start].isupper():
                    signatures.append((Stated(text[start:end], Span(start, end)), _known(following[:1])))
            if signatures:
                return max(signatures, key=lambda signature: signature[1].value if signature[1] else "")
        return None, None

    def _exam_date(self, sentences: Sequence[Sentence], dates: "_Dates") -> Stated[str] | None:
        titles = (s for s in sentences if "procedure" in s.kinds and (s.section.role == "exam" or s.number == 0))
        return dates.labelled(self._performed_on) or _known(
            [date for title in titles for date in dates.within(extent(title))][:1]
        )


class _Dates:
    """A text's dates, less those that a cue such as "since" or "born" gives to something else."""

    def __init__(self, text: str, order: DateOrder, another_date: re.Pattern[str]) -> None:
        self._text = text
        self._dates = [date for date in find_dates(text, order) if not self._follows(date, another_date)]
        self._starts = [date.span.start for date in self._dates]

    def within(self, span: Span) -> list[Stated[str | None]]:
        first = bisect_left(self._starts, span.start)
        return self._dates[first : min(bisect_left(self._starts, span.end), first + 8)]

    def labelled(self, label: re.Pattern[str]) -> Stated[str] | None:
        return _known([date for date in self._dates if self._follows(date, label)][:1])

    def _follows(self, date: Stated[str | None], words: re.Pattern[str]) -> bool:
        return bool(words.search(self._text, max(date.span.start - _LABEL_REACH, 0), date.span.start))


def _study_date(lesion: Lesion, sentences: Sequence[Sentence], dates: _Dates) -> Stated[str] | None:
    """In a narrative: the date in the sentence that measures the lesion, or in one just before that names its study."""
    own, before = sentences[-1], sentences[0]
    found = dates.within(extent(own))
    about_another = "advice" in before.kinds or ("noun" in before.kinds and lesion.quote.start >= extent(own).start)
    if not found and "procedure" in before.kinds and "procedure" not in own.kinds and not about_another:
        found = dates.within(extent(before))
    if lesion.size_mm and lesion.prior_size_mm:
        size, prior = lesion.size_mm.span, lesion.prior_size_mm.span
        if len(found) == 2 and all(date.value for date in found):
            return _known([max(found, key=lambda date: date.value or "")])
        found = [date for date in found if _distance(date.span, size) < _distance(date.span, prior)]
    return _known(found)


def _distance(one: Span, other: Span) -> int:
    return max(one.start - other.end, other.start - one.end)


def _known(dates: Sequence[Stated[str | None]]) -> Stated[str] | None:
    """The date, if there is just one and it can be read."""
    return Stated(dates[0].value, dates[0].span) if len(dates) == 1 and dates[0].value else None


def _numbered(lesions: list[Lesion]) -> tuple[Lesion, ...]:
    present = [position for position, lesion in enumerate(lesions) if lesion.present]
    dates = {position: date.value for position in present if (date := lesions[position].procedure_date)}
    if len(dates) == len(present):
        present.sort(key=dates.__getitem__)
    numbers = {position: number for number, position in enumerate(present, 1)}
    return tuple(replace(lesion, sequence=numbers.get(position)) for position, lesion in enumerate(lesions))


def _phrases(phrases: Iterable[str]) -> str:
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = "|".join(
        re.escape(phrase).replace(r"\ ", r"[\s/-]{0,4}").replace(r"\*", r"\w*") for phrase in longest_first
    )
    return rf"\b(?:{choices})(?:\b|(?<=:))"
