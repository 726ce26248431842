"""Runs one method over labelled reports and sums up how it did."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.lesions.asking import Chat
from radrelay.lesions.evaluation.methods import DESIGNS, LlmAlone, Product
from radrelay.lesions.labelled import LabelledReport
from radrelay.lesions.scoring import SCORED_FIELDS, Label, Tally, agree, match, score
from radrelay.llm.chat import ChatMessage


@dataclass(frozen=True, slots=True)
class Difference:
    id: object
    field: str
    """Or `lesion`, for one that only one side has."""
    labelled: object
    found: object
    quote: object


@dataclass(slots=True)
class Evaluation:
    reports: int = 0
    tallies: dict[str, Tally] = field(default_factory=dict)
    disputed: int = 0
    """Lesions that would wait for review. They are scored as not found."""
    fallbacks: Counter[str] = field(default_factory=Counter)
    llm_calls: list[int] = field(default_factory=list)
    """For each report."""
    producers: list[Producer] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)


class _Counted:
    def __init__(self, llm: Chat) -> None:
        self.producer, self.calls, self._llm = llm.producer, 0, llm

    def ask_json(
        self, messages: Sequence[ChatMessage], schema: Mapping[str, Any], *, max_tokens: int, temperature: float = 0
    ) -> Any:
        self.calls += 1
        return self._llm.ask_json(messages, schema, max_tokens=max_tokens, temperature=temperature)


class Evaluator:
    def __init__(self, method: str, mappings: Mappings, llm: Chat | None, rules_dir: Path | None) -> None:
        """`method` is `default`, `grammar` or a key of `DESIGNS`."""
        self._llm = _Counted(llm) if llm and method != "grammar" else None
        self._method: Product | LlmAlone
        if method not in DESIGNS:
            self._method = Product(mappings, self._llm, rules_dir)
        elif self._llm:
            self._method = LlmAlone(mappings, self._llm, rules_dir, DESIGNS[method])
        else:
            raise ConfigurationError(f"The method {method} needs an LLM. Set RADRELAY_LLM_URL and RADRELAY_LLM_MODEL.")

    def run(self, reports: Iterable[LabelledReport]) -> Evaluation:
        result, pairs = Evaluation(), []
        fields = [name for name in SCORED_FIELDS if name not in self._method.unasked]
        for report in reports:
            before = self._calls
            outcome = self._method.read(report.text)
            delivered = [finding for finding in outcome.findings if not finding.get("disputes")]
            pairs.append((delivered, report.findings))
            result.reports += 1
            result.disputed += len(outcome.findings) - len(delivered)
            result.fallbacks.update(filter(None, [outcome.fallback]))
            result.llm_calls.append(self._calls - before)
            result.producers += [producer for producer in outcome.producers if producer not in result.producers]
            result.differences += _differences(report, delivered, fields)
        result.tallies = {name: tally for name, tally in score(pairs).items() if name not in self._method.unasked}
        return result

    @property
    def _calls(self) -> int:
        return self._llm.calls if self._llm else 0


def _differences(report: LabelledReport, found: Sequence[Label], fields: Sequence[str]) -> Iterator[Difference]:
    for ours, theirs in match(found, report.findings):
        quote = theirs.get("quote") or ours.get("quote")
        if not (ours and theirs):
            yield Difference(report.id, "lesion", "present" if theirs else None, "present" if ours else None, quote)
            continue
        for name in fields:
            if ours.get(name) != theirs.get(name) and not agree(ours.get(name), theirs.get(name)):
                yield Difference(report.id, name, theirs.get(name), ours.get(name), quote)
