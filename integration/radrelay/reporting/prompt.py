"""What the LLM is told: instructions, worked examples, the flagged findings and similar reports.

Each request extends the one before, and all begin alike, so that a server can cache them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from radrelay.core.mappings import Mappings
from radrelay.llm.chat import ChatMessage, as_data
from radrelay.reporting.check import Fault, Kind
from radrelay.reporting.prob2text import Band, Finding, Style, describe
from radrelay.vocabulary import load

ANSWER_SCHEMA = {
    "type": "object",
    "properties": {"impression": {"type": "string"}},
    "required": ["impression"],
    "additionalProperties": False,
}

_MAX_REPORT_CHARACTERS = 1000
_MAX_OWN_TEXTS = 3
_MAX_QUOTES = 8


class _Flag(BaseModel, extra="forbid"):
    label: str
    suspected: bool = False
    grades: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()

    def finding(self) -> Finding:
        band, probability = (Band.SUSPECTED, 0.952) if self.suspected else (Band.POSSIBLE, 0.641)
        return Finding(self.label, band, probability, grades=self.grades, regions=self.regions)


class WorkedExample(BaseModel, extra="forbid"):
    flags: list[_Flag]
    impression: str
    similar: list[str] = []
    refined: str = ""

    @property
    def findings(self) -> list[Finding]:
        return [flag.finding() for flag in self.flags]


class _Examples(BaseModel, extra="forbid"):
    example: list[WorkedExample]


def worked_examples(mappings: Mappings) -> list[WorkedExample]:
    return load(mappings, "reporting/draft_examples.toml", _Examples).example


class DraftPrompt:
    def __init__(self, mappings: Mappings, style: Style) -> None:
        self._style = style
        self._refine = mappings.text("prompts/draft_refine.txt").strip()
        self._retry = mappings.text("prompts/draft_retry.txt").strip()
        self._opening: list[ChatMessage] = [{"role": "system", "content": mappings.text("prompts/draft.txt").strip()}]
        for example in worked_examples(mappings):
            # Only P3 shows the top band, so under another style such an example would teach guessing.
            if style == "P3" or not any(flag.suspected for flag in example.flags):
                self._opening = self.preliminary(example.findings, ())
                answer = example.impression
                if example.refined:
                    self._opening = self.refine(self._opening, answer, example.findings, example.similar)
                    answer = example.refined
                self._opening.append(_answer(answer))

    def preliminary(self, flagged: Sequence[Finding], own_texts: Sequence[str]) -> list[ChatMessage]:
        texts = [f"Another network's report: {_quoted_report(text)}" for text in own_texts[:_MAX_OWN_TEXTS]]
        return [*self._opening, self._request(texts, flagged)]

    def refine(
        self, asked: Sequence[ChatMessage], prose: str, flagged: Sequence[Finding], similar: Sequence[str]
    ) -> list[ChatMessage]:
        reports = [f"Example: {_quoted_report(report)}" for report in similar]
        return [*asked, _answer(prose), self._request([*reports, self._refine], flagged)]

    def retry(
        self, asked: Sequence[ChatMessage], prose: str, flagged: Sequence[Finding], faults: Iterable[Fault]
    ) -> list[ChatMessage]:
        quoted: defaultdict[Kind, list[str]] = defaultdict(list)
        for fault in faults:
            quoted[fault.kind] += [_quoted_report(fault.words)] if fault.words else []
        named = [
            f"- It {kind.value}{': ' if words else ''}{', '.join(words[:_MAX_QUOTES])}."
            for kind, words in quoted.items()
        ]
        return [*asked, _answer(prose), self._request([self._retry, *named], flagged)]

    def _request(self, lines: Sequence[str], flagged: Sequence[Finding]) -> ChatMessage:
        """The findings come last, where a small model heeds them most."""
        return {"role": "user", "content": "\n".join([*lines, describe(flagged, self._style)])}


def _answer(impression: str) -> ChatMessage:
    return {"role": "assistant", "content": f'{{"impression": {_quoted_report(impression)}}}'}


def _quoted_report(text: str) -> str:
    return as_data(" ".join(text.split())[:_MAX_REPORT_CHARACTERS])
