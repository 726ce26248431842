"""Tells imaging and clinical notes from the laboratory, pathology and other traffic that shares a hospital's feeds."""

import re
from collections.abc import Iterable

from radrelay.core.mappings import Mappings

_HEADINGS_OF_A_WHOLE_REPORT = 2


class Triage:
    def __init__(self, mappings: Mappings) -> None:
        words = mappings.toml_over_shipped("triage.toml")
        self._imaging_sections = {code.upper() for code in words["imaging_sections"]}
        self._other_sections = {code.upper() for code in words["other_sections"]}
        self._note_types = {code.upper() for code in words["note_types"]}
        self._imaging_procedure = _any_word(words["imaging_procedures"])
        self._other_procedure = _any_word(words["other_procedures"])
        self._body_part = _any_word(words["body_parts"])
        self._imaging_sender = _any_word(words["imaging_senders"])
        self._other_phrase = _any_word(words["other_phrases"])
        self._lung_word = _any_word(words["lung_words"])
        self._heading = re.compile(
            rf"(?:^|(?<=[.*] ))[ \t]*({_any_word(words['report_headings']).pattern})[ \t]*(?::|$)", re.I | re.M
        )
        self._addendum_opening = re.compile(
            r"\W{0,100}(?:\w{1,20}\W{1,3}){0,2}" + _any_word(words["addendum_headings"]).pattern, re.I
        )

    def is_imaging(
        self,
        *,
        sections: Iterable[str],
        procedure: str,
        has_study: bool,
        text: str,
        cancels: bool = False,
        sender: str = "",
        has_ranges: bool = False,
    ) -> bool:
        """Goes by the strongest evidence there is: the service section, a DICOM study, the procedure, then the rest.

        With none, a cancellation counts, since it may be of a report that only its text showed to be imaging.
        `has_ranges` is for results that come with reference ranges, as a laboratory's do.
        """
        codes = {code.upper() for code in sections}
        if codes & self._imaging_sections or has_study:
            return True
        if codes & self._other_sections or self._other_phrase.search(procedure):
            return False
        if self._imaging_procedure.search(procedure):
            return True
        if self._other_procedure.search(procedure) or self._other_phrase.search(text) or has_ranges:
            return False
        hinted = self._body_part.search(procedure) or self._imaging_sender.search(sender)
        return cancels or bool(hinted) or self.reads_as_report(text)

    def is_note(self, document_types: Iterable[str]) -> bool:
        return any(code.upper() in self._note_types for code in document_types)

    def only_adds(self, text: str, *, marked: bool) -> bool:
        """Whether the text adds to a report rather than replaces it. `marked` is for one sent as an addendum.

        A scrap with no heading and no word on the lungs, such as a link or a call-back note, must withdraw no lesion.
        """
        if marked or self._addendum_opening.match(text):
            return not self.is_whole_report(text)
        return bool(text) and not self.reads_as_report(text)

    def is_whole_report(self, text: str) -> bool:
        return len({heading.casefold() for heading in self._heading.findall(text)}) >= _HEADINGS_OF_A_WHOLE_REPORT

    def reads_as_report(self, text: str) -> bool:
        return bool(self._heading.search(text) or self._lung_word.search(text))


def _any_word(words: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(re.escape(word).replace(r"\*", "[a-z]*") for word in words) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z])", re.IGNORECASE)
