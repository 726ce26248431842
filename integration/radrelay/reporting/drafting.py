"""From a study's readings to its preliminary report."""

from collections.abc import Sequence

from radrelay.core.mappings import Mappings
from radrelay.core.readings import Draft, Reading
from radrelay.llm.chat import ChatClient, ChatMessage, LlmError
from radrelay.reporting.check import DraftCheck
from radrelay.reporting.prob2text import Banded, band_study, only_flagged
from radrelay.reporting.prompt import ANSWER_SCHEMA, DraftPrompt
from radrelay.reporting.template import TEMPLATE, render

_MAX_TOKENS = 256


class Drafter:
    """Keeps nothing from one study to the next, so threads may share it."""

    def __init__(self, mappings: Mappings, llm: ChatClient | None = None) -> None:
        self._llm = llm
        self._prompt = DraftPrompt(mappings)
        self._check = DraftCheck(mappings)

    def draft(self, readings: Sequence[Reading]) -> Draft:
        banded = band_study(readings)
        flagged = only_flagged(banded)
        # The LLM words only what was flagged: the rest is where a loose phrase would turn "unknown" into "normal".
        if self._llm is None or not flagged:
            return Draft(render(readings, banded), (TEMPLATE,))
        try:
            prose = self._checked_prose(self._llm, flagged)
        except LlmError as error:
            note = f"The impression is from the template, because {error}."
            return Draft(render(readings, banded, note=note), (TEMPLATE,), fallback=str(error))
        note = "An LLM worded the flagged findings in the impression; its text was checked against the scores."
        return Draft(render(readings, banded, prose=prose, note=note), (TEMPLATE, self._llm.producer))

    def _checked_prose(self, llm: ChatClient, flagged: Banded) -> str:
        prose = _ask(llm, self._prompt.first(flagged))
        if faults := self._check.faults(prose, flagged):
            prose = _ask(llm, self._prompt.retry(flagged, prose, faults))
            faults = self._check.faults(prose, flagged)
        if faults:
            reasons = "; ".join(dict.fromkeys(fault.kind.value for fault in faults))
            raise LlmError(f"the LLM's text failed the check twice (it {reasons})")
        return prose


def _ask(llm: ChatClient, messages: Sequence[ChatMessage]) -> str:
    match llm.ask_json(messages, ANSWER_SCHEMA, max_tokens=_MAX_TOKENS):
        case {"impression": str(prose)}:
            return " ".join(prose.split())
    raise LlmError("the LLM's answer held no impression")
