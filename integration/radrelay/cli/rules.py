"""`radrelay rules`: the rule base that guides the LLM."""

from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.evaluate import LabelledFiles
from radrelay.cli.output import JsonOption, complain, print_json, print_table, print_text
from radrelay.core.errors import ConfigurationError

if TYPE_CHECKING:
    from radrelay.lesions.rules.base import Rule, RuleBase
    from radrelay.lesions.rules.learning import Learner
    from radrelay.lesions.rules.store import RuleStore
    from radrelay.settings import Settings

app = typer.Typer(help="Learn, list and restore the rules that guide the LLM.", no_args_is_help=True)


@app.command()
def learn(files: LabelledFiles) -> None:
    """Learn rules from labelled reports, and put them in force as a new version."""
    from radrelay.lesions.labelled import read_labelled

    reports = read_labelled(files)
    learner = _learner()
    _conclude(learner, learner.learn(reports), "No rule was learned")


@app.command()
def grade() -> None:
    """Grade the rules that have not been held against the knowledge base as it now stands."""
    learner = _learner()
    _conclude(learner, learner.grade(), "No grade has changed")


@app.command("list")
def list_rules(
    version: Annotated[int | None, typer.Option(min=0, help="Default: the one in force.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the rules of a version."""
    from radrelay.lesions.rules.knowledge import read_knowledge

    settings, store = _store()
    base = store.newest() if version is None else store.read(version)
    knowledge = read_knowledge(settings.mappings).digest
    if as_json:
        for rule in base.rules:
            state = {"in_use": rule.in_use, "needs_grading": not rule.is_graded_against(knowledge)}
            print_json({"version": base.version} | rule.model_dump() | state)
        return
    print_text(f"Version {base.producer.version}. {base.note}\n")
    rows = ((rule.kind, rule.pattern, rule.rule, _standing(rule)) for rule in base.rules)
    print_table(("Kind", "Pattern", "Rule", "Truthfulness"), rows)
    if due := sum(not rule.is_graded_against(knowledge) for rule in base.rules):
        print_text(f"\nRules not graded against today's knowledge base: {due}. `radrelay rules grade` does that.")


@app.command()
def versions(as_json: JsonOption = False) -> None:
    """List the versions. The last is in force."""
    _, store = _store()
    numbers, lines, failed = store.versions(), [], False
    for number in numbers:
        try:
            base = store.read(number)
        except ConfigurationError as error:
            complain(str(error))
            failed = True
            continue
        line = base.model_dump(mode="json", include={"version", "created_at", "note"})
        lines.append(line | {"rules": sum(rule.in_use for rule in base.rules), "in_force": number == numbers[-1]})
    if as_json:
        for line in lines:
            print_json(line)
    else:
        rows = ((line | {"in_force": "yes" if line["in_force"] else ""}).values() for line in lines)
        print_table(("Version", "Created", "Note", "Rules", "In force"), map(list, rows))
    raise typer.Exit(int(failed))


@app.command()
def restore(version: Annotated[int, typer.Argument(min=0, help="0 is the starting rules.")]) -> None:
    """Go back to a version, by putting a copy of it in force."""
    _announce(_store()[1].restore(version))


def _store() -> "tuple[Settings, RuleStore]":
    from radrelay.lesions.rules.store import RuleStore
    from radrelay.settings import load_settings

    settings = load_settings()
    return settings, RuleStore(settings.mappings, settings.rules_dir)


def _learner() -> "Learner":
    settings, store = _store()
    llm = settings.chat_client()
    if llm is None:
        raise ConfigurationError(
            "Rules are learned and graded by an LLM, and only an LLM reads them. "
            "Set RADRELAY_LLM_URL and RADRELAY_LLM_MODEL."
        )
    from radrelay.lesions.rules.learning import Learner

    return Learner(settings.mappings, llm, store, print_text)


def _conclude(learner: "Learner", base: "RuleBase | None", nothing: str) -> None:
    if base:
        _announce(base)
    else:
        print_text(f"{nothing}, so there is no new version.")
    if learner.failures:
        complain(f"Reports or rules for which the LLM gave no usable answer: {learner.failures}.")
        raise typer.Exit(0 if base else 1)


def _announce(base: "RuleBase") -> None:
    print_text(f"Version {base.version} is in force. {base.note}")


def _standing(rule: "Rule") -> str:
    if rule.grade is None:
        return "not graded"
    remark = ", not used" if not rule.in_use else ", revised" if rule.first_wording else ""
    return f"{rule.grade.truthfulness} of 3{remark}"
