"""Tells imaging from the laboratory, pathology and other traffic that shares a hospital's feeds."""

import re
from collections.abc import Iterable

from radrelay.core.mappings import Mappings


class Triage:
    def __init__(self, mappings: Mappings) -> None:
        words = mappings.toml("triage.toml")
        self._imaging_sections = {code.upper() for code in words["imaging_sections"]}
        self._other_sections = {code.upper() for code in words["other_sections"]}
        self._imaging_procedure = _any_word(words["imaging_procedures"])
        self._other_procedure = _any_word(words["other_procedures"])
        self._report_heading = _any_word(words["report_headings"], followed_by=r"[ \t]*[:\n]")
        self._addendum_opening = re.compile(r"\W{0,100}" + _any_word(words["addendum_headings"]).pattern, re.IGNORECASE)

    def is_imaging(self, *, sections: Iterable[str], procedure: str, has_study: bool, text: str) -> bool:
        """Goes by the strongest evidence there is: the service section, a DICOM study, the procedure, the text."""
        codes = {code.upper() for code in sections}
        if codes & self._imaging_sections or has_study:
            return True
        if codes & self._other_sections:
            return False
        if self._imaging_procedure.search(procedure):
            return True
        return not self._other_procedure.search(procedure) and bool(self._report_heading.search(text))

    def is_lone_addendum(self, text: str) -> bool:
        """Whether the text is an addendum sent without the report that it amends."""
        return bool(self._addendum_opening.match(text)) and not self._report_heading.search(text)


def _any_word(words: Iterable[str], followed_by: str = "") -> re.Pattern[str]:
    choices = "|".join(re.escape(word).replace(r"\*", "[a-z]*") for word in words)
    return re.compile(rf"(?<![a-z])(?:{choices})(?![a-z]){followed_by}", re.IGNORECASE)
