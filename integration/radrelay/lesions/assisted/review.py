"""The LLM as a second reader: the paper's method, with its answers held against the text and the grammar."""

import time
from dataclasses import replace
from pathlib import Path

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.core.lesions import Extraction
from radrelay.core.mappings import Mappings
from radrelay.lesions.asking import MAX_LLM_CHARACTERS, Chat
from radrelay.lesions.assisted.checks import Verdict, check_descriptors, check_findings
from radrelay.lesions.assisted.evidence import Evidence
from radrelay.lesions.assisted.stages import MAX_FINDINGS, Design, Stages
from radrelay.lesions.grammar.parser import Parse
from radrelay.lesions.rules.base import Rule
from radrelay.lesions.rules.store import RuleStore
from radrelay.lesions.vocabulary import Vocabulary
from radrelay.llm.chat import LlmError
from radrelay.llm.embeddings import shared_embedder

_SPARE_FINDINGS = 3
"""The list is capped a little above what the grammar found, which stops a small model from looping."""
_RELOAD_SECONDS = 300


class LlmReview:
    def __init__(self, mappings: Mappings, vocabulary: Vocabulary, llm: Chat, rules_dir: Path | None) -> None:
        self._stages = Stages(mappings, llm, Design())
        self._store = RuleStore(mappings, rules_dir)
        self._vocabulary = vocabulary
        self._producer = llm.producer
        self._next_load = 0.0

    def of(self, parse: Parse, by_grammar: Extraction) -> Extraction:
        text = parse.document.text
        if all(sentence.kinds.isdisjoint(("noun", "size")) for sentence in parse.document.sentences):
            return by_grammar  # no answer but "none" could pass the checks
        if len(text) > MAX_LLM_CHARACTERS or len(parse.lesions) > MAX_FINDINGS:
            limits = f"{MAX_LLM_CHARACTERS:,} characters or {MAX_FINDINGS} lesions"
            return replace(by_grammar, fallback=f"the LLM is not asked about more than {limits}")
        try:
            base = self._store.newest()
        except ConfigurationError:
            return replace(by_grammar, fallback="the LLM was not asked, as its rule base cannot be read")
        extraction = replace(by_grammar, producers=(*by_grammar.producers, base.producer))
        if self._can_retrieve():
            return self._checked(parse, extraction, base.rules)
        extraction = self._checked(parse, extraction, ())
        unguided = "the LLM was given no rules, as the embedding model could not be loaded"
        return replace(extraction, fallback="; ".join(filter(None, (extraction.fallback, unguided))))

    def _can_retrieve(self) -> bool:
        # Where the hub is out of reach, each try would hold up a report.
        if time.monotonic() < self._next_load:
            return False
        try:
            shared_embedder()
        except (TemporaryError, ConfigurationError, OSError):
            self._next_load = time.monotonic() + _RELOAD_SECONDS
            return False
        return True

    def _checked(self, parse: Parse, by_grammar: Extraction, rules: tuple[Rule, ...]) -> Extraction:
        try:
            verdict = self._ask(parse, rules)
        except LlmError as error:
            return replace(by_grammar, fallback=str(error))
        lesions = tuple(sorted(verdict.lesions, key=lambda lesion: lesion.quote.start))
        used = not verdict.failures or lesions != by_grammar.lesions
        fallback = "the LLM " + "; ".join(dict.fromkeys(verdict.failures)) if verdict.failures else None
        return Extraction(lesions, (*by_grammar.producers, self._producer) if used else by_grammar.producers, fallback)

    def _ask(self, parse: Parse, rules: tuple[Rule, ...]) -> Verdict:
        text = parse.document.text
        evidence = Evidence(parse, self._vocabulary)
        findings = self._stages.findings(text, rules, len(parse.lesions) + _SPARE_FINDINGS)
        verdict = check_findings(findings, parse, evidence)
        if verdict.confirmed:
            quotes = [parse.lesions[position].quote.of(text) for position in verdict.confirmed]
            check_descriptors(self._stages.descriptors(text, quotes), verdict, evidence)
        return verdict
