"""What can be evaluated: the product, and the LLM's own answer under each design that the paper compares."""

import re
from dataclasses import dataclass
from pathlib import Path

from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.lesions.asking import MAX_LLM_CHARACTERS, Chat
from radrelay.lesions.assisted.evidence import read_words
from radrelay.lesions.assisted.stages import MAX_FINDINGS, Design, Finding, Stages
from radrelay.lesions.extraction import LesionExtractor
from radrelay.lesions.labels import as_label
from radrelay.lesions.rules.store import RuleStore
from radrelay.lesions.scoring import Label
from radrelay.lesions.vocabulary import Vocabulary
from radrelay.llm.chat import LlmError

DESIGNS = {
    "paper": Design(),
    "few-shot": Design(rules=False, context=False),
    "chain-of-thought": Design(rules=False, context=False, reasoning=True),
    "rag": Design(rules=False, context=False, knowledge_in_prompt=True),
    "no-knowledge": Design(rules=False),
    "no-context": Design(context=False),
    "no-grading": Design(grading=False),
}
_CHARACTERS_FOR_A_FINDING = 25
"""Caps the list by the length of the text, as the grammar's count would be a hint."""


@dataclass(frozen=True, slots=True)
class Outcome:
    findings: list[Label]
    producers: tuple[Producer, ...]
    fallback: str | None = None


class Product:
    """What the service would extract."""

    unasked: tuple[str, ...] = ()

    def __init__(self, mappings: Mappings, llm: Chat | None, rules_dir: Path | None) -> None:
        self._extractor = LesionExtractor(mappings, llm, rules_dir)

    def read(self, text: str) -> Outcome:
        extraction = self._extractor.extract(text)
        findings: list[Label] = [as_label(lesion, text) for lesion in extraction.present]
        return Outcome(findings, extraction.producers, extraction.fallback)


class LlmAlone:
    """The LLM's answer as it gave it, with only its units and spelling converted."""

    unasked = ("prior_size_mm", "lung_rads")

    def __init__(self, mappings: Mappings, llm: Chat, rules_dir: Path | None, design: Design) -> None:
        base = RuleStore(mappings, rules_dir).newest()
        self._rules = base.rules
        self._producers = (base.producer, llm.producer) if design.rules else (llm.producer,)
        self._stages = Stages(mappings, llm, design)
        self._vocabulary = Vocabulary(mappings)

    def read(self, text: str) -> Outcome:
        """A stage that gives no usable answer scores as having found nothing."""
        if len(text) > MAX_LLM_CHARACTERS:
            return Outcome([], (), f"the LLM is not asked about more than {MAX_LLM_CHARACTERS:,} characters")
        labels: list[dict[str, object]] = []
        fallback = None
        try:
            most = min(MAX_FINDINGS, 2 + len(text) // _CHARACTERS_FOR_A_FINDING)
            findings = self._stages.findings(text, self._rules, most)
            labels = [self._label(finding) for finding in findings]
            answers = self._stages.descriptors(text, [finding.quote for finding in findings]) if findings else []
            for label, answer in zip(labels, answers, strict=True):
                label.update({name: self._converted(words, name) for name, words in answer})
        except LlmError as error:
            fallback = str(error)
        return Outcome(list(labels), self._producers, fallback)

    def _label(self, finding: Finding) -> dict[str, object]:
        count = finding.count.strip().lower()
        suv = re.search(r"[0-9]+(?:[.,][0-9]+)?", finding.suv or "")
        return {
            "quote": finding.quote,
            "lesion_type": finding.type,
            "count": int(count) if re.fullmatch("[0-9]{1,6}", count) else count,
            "size_mm": read_words(finding.size, "size_mm", self._vocabulary),
            "suv": float(suv[0].replace(",", ".")) if suv else None,
            "lobe": read_words(finding.lobe, "lobe", self._vocabulary),
            "laterality": read_words(finding.lobe, "laterality", self._vocabulary),
            "procedure": finding.procedure,
        }

    def _converted(self, words: str | None, name: str) -> object:
        """Words outside the vocabulary are still an answer, and a wrong one."""
        return read_words(words, name, self._vocabulary) or words or None
