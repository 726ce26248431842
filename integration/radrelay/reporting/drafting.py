"""From a study's readings to its draft, by the hierarchical in-context learning of ChatCAD+ (section III-A)."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.core.readings import Draft, Reading
from radrelay.llm.chat import ChatClient, ChatMessage, LlmError
from radrelay.reporting.check import DraftCheck, Fault
from radrelay.reporting.prob2text import Finding, Style, study_findings
from radrelay.reporting.prompt import ANSWER_SCHEMA, DraftPrompt
from radrelay.reporting.similar import SimilarReports
from radrelay.reporting.template import TEMPLATE, own_text, render

_EXAMPLES = 3
_MAX_TOKENS = 256
_CHECKED = "was checked against the scores"


class Drafter:
    """Keeps nothing from one study to the next, so threads may share it."""

    def __init__(self, mappings: Mappings, llm: ChatClient | None = None, style: Style = "P3") -> None:
        self._llm = llm
        self._style = style
        self._prompt = DraftPrompt(mappings, style)
        self._check = DraftCheck(mappings)
        self._starting_set = SimilarReports(mappings) if llm else None

    def draft(self, readings: Sequence[Reading], examples: SimilarReports | None = None) -> Draft:
        """`examples` are the reports whose manner the LLM is shown: by default, the starting set."""
        findings = study_findings(readings)
        own_texts = list(dict.fromkeys(filter(None, map(own_text, readings))))

        def written(prose: str | None, *notes: str, by: Iterable[Producer] = (), fallback: str | None = None) -> Draft:
            if fallback:
                notes = (f"The impression is from the template, because {fallback}.", *notes)
            return Draft(render(readings, findings, self._style, prose, notes), (TEMPLATE, *by), fallback)

        # The LLM words only what was flagged: the rest is where a loose phrase would turn "unknown" into "normal".
        if self._llm and any(finding.flagged for finding in findings):
            shown = ["The LLM was shown the image model's own text, which is not given here."] if own_texts else []
            try:
                prose = self._llm_prose(self._llm, findings, own_texts, examples)
            except LlmError as error:
                return written(None, *shown, fallback=str(error))
            note = f"An LLM worded the flagged findings in the impression; its text {_CHECKED}."
            return written(prose, note, *shown, by=[self._llm.producer])
        if not own_texts:
            return written(None)
        prose = " ".join(own_texts)
        if not (faults := self._check.faults(prose, findings)):
            return written(prose, f"The impression is the image model's own text, which {_CHECKED}.")
        return written(None, fallback=f"the image model's own text failed the check ({_reasons(faults)})")

    def _llm_prose(
        self, llm: ChatClient, findings: Sequence[Finding], own_texts: Sequence[str], examples: SimilarReports | None
    ) -> str:
        flagged = [finding for finding in findings if finding.flagged]
        asked = self._prompt.preliminary(flagged, own_texts)
        prose = _ask(llm, asked)
        # A preliminary report that is refined never goes out, so it is not checked.
        corpus = self._starting_set if examples is None else examples
        if corpus is not None and (similar := _similar(corpus, prose, flagged)):
            asked = self._prompt.refine(asked, prose, flagged, similar)
            prose = _ask(llm, asked)
        if faults := self._check.faults(prose, findings):
            prose = _ask(llm, self._prompt.retry(asked, prose, flagged, faults))
            faults = self._check.faults(prose, findings)
        if faults:
            raise LlmError(f"the LLM's text failed the check twice ({_reasons(faults)})")
        return prose


def _similar(corpus: SimilarReports, preliminary: str, flagged: Sequence[Finding]) -> list[str]:
    """Where findings come from several domains, these take turns."""
    domains = dict.fromkeys(finding.domain for finding in flagged if finding.domain)
    ranks = zip_longest(*(corpus.nearest(preliminary, domain, _EXAMPLES) for domain in domains))
    return list(filter(None, chain.from_iterable(ranks)))[:_EXAMPLES]


def _ask(llm: ChatClient, messages: Sequence[ChatMessage]) -> str:
    match llm.ask_json(messages, ANSWER_SCHEMA, max_tokens=_MAX_TOKENS):
        case {"impression": str(prose)}:
            return " ".join(prose.split())
    raise LlmError("the LLM's answer held no impression")


def _reasons(faults: Iterable[Fault]) -> str:
    return "it " + "; ".join(dict.fromkeys(fault.kind.value for fault in faults))
