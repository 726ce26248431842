"""Makes new versions of the rule base: generate, screen, grade, store."""

from collections import Counter
from collections.abc import Callable, Sequence

from radrelay.core.mappings import Mappings
from radrelay.lesions.asking import MAX_LLM_CHARACTERS, Chat
from radrelay.lesions.labelled import LabelledReport
from radrelay.lesions.rules.base import Rule, RuleBase
from radrelay.lesions.rules.generator import RuleGenerator
from radrelay.lesions.rules.grading import Grader
from radrelay.lesions.rules.knowledge import read_knowledge
from radrelay.lesions.rules.retrieval import is_repeat
from radrelay.lesions.rules.screening import Screen
from radrelay.lesions.rules.store import RuleStore
from radrelay.llm.chat import LlmError
from radrelay.llm.embeddings import shared_embedder


class Learner:
    def __init__(self, mappings: Mappings, llm: Chat, store: RuleStore, progress: Callable[[str], None]) -> None:
        # Whatever would stop a long run at its end stops it here.
        store.prepare()
        shared_embedder()
        self._knowledge = read_knowledge(mappings)
        self._screen = Screen(mappings, self._knowledge)
        self._generator, self._grader = RuleGenerator(mappings, llm), Grader(mappings, llm)
        self._model, self._store, self._progress = llm.producer.name, store, progress
        self.failures = 0
        """The reports and rules for which the LLM gave no usable answer."""

    def learn(self, reports: Sequence[LabelledReport]) -> RuleBase | None:
        """The new version, or None where no new rule passed."""
        known = self._store.newest().rules
        learned: list[Rule] = []
        for number, report in enumerate(reports, 1):
            outcome = self._learn_from(report, known, learned)
            self._progress(f"Report {number} of {len(reports)} ({report.id}): {outcome}.")
        if not (count := sum(rule.in_use for rule in learned)):
            return None
        base = self._store.newest()
        note = f"Rules learned by {self._model}: {count}. Labelled reports read: {len(reports)}."
        return self._store.add((*self._regraded(base.rules), *learned), note, after=base.version)

    def grade(self) -> RuleBase | None:
        """A version in which the rules are graded against today's knowledge, or None where no grade is new."""
        base = self._store.newest()
        rules = self._regraded(base.rules)
        if rules == base.rules:
            return None
        return self._store.add(rules, f"Version {base.version}, graded by {self._model}.", after=base.version)

    def _learn_from(self, report: LabelledReport, known: Sequence[Rule], learned: list[Rule]) -> str:
        if len(report.text) > MAX_LLM_CHARACTERS:
            return f"skipped, as it has more than {MAX_LLM_CHARACTERS:,} characters"
        try:
            drafts = self._generator.rules_from(report)
        except LlmError as error:
            self.failures += 1
            return f"skipped, as {error}"
        outcomes: Counter[str] = Counter()
        for kind, wording in drafts:
            if objection := self._screen.objection(wording, report.text):
                outcomes[f"refused (it {objection})"] += 1
                continue
            rule = Rule(kind=kind, pattern=wording.pattern, rule=wording.rule, written_by=self._model)
            if is_repeat(rule, [*known, *learned]):
                outcomes["already known"] += 1
                continue
            rule, outcome = self._graded(rule)
            outcomes[outcome] += 1
            learned += [rule] if rule.grade else []
        return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) or "no rule was offered"

    def _regraded(self, rules: Sequence[Rule]) -> tuple[Rule, ...]:
        graded = list(rules)
        due = [position for position, rule in enumerate(rules) if not rule.is_graded_against(self._knowledge.digest)]
        for number, position in enumerate(due, 1):
            graded[position], outcome = self._graded(rules[position])
            self._progress(f"Stored rule {number} of {len(due)}: {outcome}.")
        return tuple(graded)

    def _graded(self, rule: Rule) -> tuple[Rule, str]:
        try:
            # The grader sees no report, so its revisions can hold nothing new of one.
            graded = self._grader.aligned(rule, self._knowledge, lambda revision: not self._screen.objection(revision))
        except LlmError as error:
            self.failures += 1
            return rule, f"not graded ({error})"
        if not graded.in_use:
            return graded, "set aside as untruthful"
        return graded, "kept" if graded.wording == rule.wording else "revised and kept"
