"""The two stages with an LLM: findings with their size and lobe, then descriptors."""

from radrelay.core.lesions import Extraction
from radrelay.core.mappings import Mappings
from radrelay.lesions.assisted.checks import Verdict, check_descriptors, check_findings
from radrelay.lesions.assisted.evidence import Evidence
from radrelay.lesions.assisted.questions import MAX_FINDINGS, Questions
from radrelay.lesions.grammar.parser import Parse
from radrelay.lesions.vocabulary import Vocabulary
from radrelay.llm.chat import ChatClient, LlmError

MAX_LLM_CHARACTERS = 16_000


class LlmReview:
    def __init__(self, mappings: Mappings, vocabulary: Vocabulary, llm: ChatClient) -> None:
        self._questions = Questions(mappings, llm)
        self._vocabulary = vocabulary
        self._producer = llm.producer

    def of(self, parse: Parse, by_rules: Extraction) -> Extraction:
        text = parse.document.text
        if all(sentence.kinds.isdisjoint(("noun", "size")) for sentence in parse.document.sentences):
            return by_rules  # no answer but "none" could pass the checks
        if len(text) > MAX_LLM_CHARACTERS or len(parse.lesions) > MAX_FINDINGS:
            limits = f"{MAX_LLM_CHARACTERS:,} characters or {MAX_FINDINGS} lesions"
            return Extraction(by_rules.lesions, by_rules.producers, f"the LLM is not asked about more than {limits}")
        try:
            verdict = self._ask(parse)
        except LlmError as error:
            return Extraction(by_rules.lesions, by_rules.producers, str(error))
        lesions = tuple(sorted(verdict.lesions, key=lambda lesion: lesion.quote.start))
        used = not verdict.failures or lesions != by_rules.lesions
        fallback = "the LLM " + "; ".join(dict.fromkeys(verdict.failures)) if verdict.failures else None
        return Extraction(lesions, (*by_rules.producers, self._producer) if used else by_rules.producers, fallback)

    def _ask(self, parse: Parse) -> Verdict:
        text = parse.document.text
        evidence = Evidence(parse, self._vocabulary)
        verdict = check_findings(self._questions.findings(text, len(parse.lesions)), parse, evidence)
        if verdict.confirmed:
            quotes = [parse.lesions[position].quote.of(text) for position in verdict.confirmed]
            check_descriptors(self._questions.descriptors(text, quotes), verdict, evidence)
        return verdict
