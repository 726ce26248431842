"""Makes examples for drafting from signed reports."""

from collections.abc import Iterable

from pydantic import BaseModel

from radrelay.core.events import ReportEvent
from radrelay.core.examples import Example
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller
from radrelay.reporting.phrases import PhraseBook
from radrelay.reporting.scrubbing import Scrubber
from radrelay.reporting.search_terms import SearchTerms
from radrelay.vocabulary import Phrases, load

_LONGEST_REPORT = 20_000  # examples are made under the patient's lock, and one this long is no model to follow


class _Domain(BaseModel, extra="forbid"):
    modality: str
    parts: Phrases


class _Procedures(BaseModel, extra="forbid"):
    modalities: dict[str, Phrases]
    domains: dict[str, _Domain]


class ExampleMaker:
    def __init__(self, mappings: Mappings) -> None:
        known = load(mappings, "reporting/procedures.toml", _Procedures)
        self._labeller = Labeller(mappings)
        self._scrubber = Scrubber(mappings, self._labeller)
        self._terms = SearchTerms(mappings, self._labeller)
        self._modalities = PhraseBook({word: name for name, words in known.modalities.items() for word in words})
        self._domains = {
            name: (domain.modality, PhraseBook(dict.fromkeys(domain.parts, True)))
            for name, domain in known.domains.items()
        }

    def example(self, report: ReportEvent, read_as: Iterable[str] = ()) -> Example | None:
        """`read_as` holds the domains of the study's images. None where the domain is in doubt, or no text is safe."""
        if len(report.text) > _LONGEST_REPORT:
            return None
        domains = self._named(report.exam.procedure)
        if domains is None:
            domains = self._named(self._title(report.text))
        if domains is None:
            domains = set(read_as)
        if len(domains) != 1:
            return None
        text = self._scrubber.scrub(report.text, (report.patient.family_name, report.patient.given_name))
        return Example(domains.pop(), self._terms.of_example(text), text) if text else None

    def _named(self, procedure: str) -> set[str] | None:
        """The domains that a procedure's name fits. None where it names no modality."""
        procedure = procedure.replace("_", " ")
        modalities = {piece.meaning for piece in self._modalities.split(procedure)} - {None}
        if not modalities:
            return None
        return {
            name
            for name, (modality, parts) in self._domains.items()
            if modalities == {modality} and any(piece.meaning for piece in parts.split(procedure))
        }

    def _title(self, text: str) -> str:
        sentences = (sentence for sentence in self._labeller.sentences(text) if sentence.section == "exam")
        return " ".join(text[sentence.words[0].start : sentence.words[-1].end] for sentence in sentences)
