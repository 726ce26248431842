"""Finds the rules nearest in meaning to a report, and the knowledge nearest to a rule."""

from collections.abc import Sequence

from radrelay.lesions.rules.base import Kind, Rule
from radrelay.llm.embeddings import shared_embedder

_RULES_OF_KIND: dict[Kind, int] = {"lung": 2, "non-lung": 1}
_PASSAGES = 2
_SAME_MEANING = 0.9


def nearest_rules(text: str, rules: Sequence[Rule]) -> list[Rule]:
    ranked = [rules[position] for position in _ranking(text, [rule.wording for rule in rules])]
    return [rule for kind, k in _RULES_OF_KIND.items() for rule in [r for r in ranked if r.kind == kind][:k]]


def nearest_passages(text: str, passages: Sequence[str]) -> list[str]:
    return [passages[position] for position in _ranking(text, passages)[:_PASSAGES]]


def is_repeat(rule: Rule, known: Sequence[Rule]) -> bool:
    """Repeats would fill both of a report's places for lung rules with one idea."""
    wordings = [form.wording for other in known if other.kind == rule.kind for form in (other, other.as_generated())]
    return max(shared_embedder().similarities(rule.wording, wordings), default=0) >= _SAME_MEANING


def _ranking(query: str, candidates: Sequence[str]) -> list[int]:
    similarities = shared_embedder().similarities(query, candidates) if candidates else []
    return sorted(range(len(candidates)), key=lambda position: -similarities[position])
