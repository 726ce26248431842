"""`radrelay evaluate`: how well lesions are extracted from labelled reports, or how near drafts come to signed ones."""

import sys
from dataclasses import asdict, astuple
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.output import JsonOption, print_json, print_table, print_text, with_progress
from radrelay.cli.tallies import print_tallies, tally_figures

if TYPE_CHECKING:
    from radrelay.lesions.evaluation.runs import Evaluation


_METHODS = "default grammar paper few-shot chain-of-thought rag no-knowledge no-context no-grading"
Method = StrEnum("Method", _METHODS)  # type: ignore[misc]
LabelledFiles = Annotated[list[str], typer.Argument(help='JSON Lines of {"id", "text", "findings"}.')]


def evaluate(
    files: LabelledFiles,
    method: Annotated[
        list[Method] | None,
        typer.Option(
            case_sensitive=False,
            metavar="NAME",
            help="Repeat it to compare. `default` is what the service does, and `grammar` that without the LLM. "
            "These score the LLM's unchecked answer: paper; the baselines few-shot, chain-of-thought and rag; "
            "the ablations no-knowledge, no-context and no-grading.",
        ),
    ] = None,
    drafts: Annotated[
        bool,
        typer.Option(
            "--drafts",
            help='Score drafts instead: clinical F1, BLEU and ROUGE-L. A line then has the signed "text", '
            'and a "draft" or the "images" to draft from.',
        ),
    ] = False,
    differences: Annotated[bool, typer.Option("--differences", help="List each value that differs.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Score lesion extraction against labelled reports, or drafts against signed reports."""
    if drafts and method:
        raise typer.BadParameter(
            "it chooses how lesions are extracted, so it does not go with --drafts", param_hint="--method"
        )
    if drafts:
        _evaluate_drafts(files, differences, as_json)
    else:
        _evaluate_lesions(files, method, differences, as_json)


def _evaluate_drafts(files: list[str], differences: bool, as_json: bool) -> None:
    from radrelay.cli.evaluate_drafts import evaluate_drafts
    from radrelay.reporting.pairs import read_pairs
    from radrelay.settings import load_settings

    evaluate_drafts(
        with_progress(read_pairs(files), "drafts"), load_settings(), differences=differences, as_json=as_json
    )


def _evaluate_lesions(files: list[str], method: list[Method] | None, differences: bool, as_json: bool) -> None:
    from radrelay.lesions.evaluation.runs import Evaluator
    from radrelay.lesions.labelled import read_labelled
    from radrelay.settings import load_settings

    settings, reports = load_settings(), read_labelled(files)
    evaluators = {
        name: Evaluator(name, settings.mappings, settings.chat_client(), settings.rules_dir)
        for name in list(map(str, method or ())) or ["default"]
    }
    for name, evaluator in evaluators.items():
        result = evaluator.run(with_progress(reports, name))
        if as_json:
            listed = {"differences": list(map(asdict, result.differences))} if differences else {}
            print_json({"method": name} | _figures(result) | listed)
            sys.stdout.flush()
            continue
        _print(name, result)
        if differences and result.differences:
            print_table(("Report", "Field", "Labelled", "Found", "Lesion"), map(astuple, result.differences))
            print_text("")


def _figures(result: "Evaluation") -> dict[str, object]:
    return {
        "reports": result.reports,
        "fields": {name: tally_figures(tally) for name, tally in result.tallies.items()},
        "disputed_lesions": result.disputed,
        "fallbacks": result.fallbacks.total(),
        "fallback_reasons": dict(result.fallbacks.most_common()),
        "llm_calls": {"mean": sum(result.llm_calls) / result.reports, "most": max(result.llm_calls)},
        "producers": list(map(asdict, result.producers)),
    }


def _print(method: str, result: "Evaluation") -> None:
    print_text(f"Method: {method}. Reports: {result.reports}.")
    print_text("".join(f"{producer.name} {producer.version}".strip() + "\n" for producer in result.producers))
    print_tallies("Field", result.tallies)
    print_text(f"\nDisputed lesions, scored as not found: {result.disputed}.")
    print_text(f"LLM calls a report: {sum(result.llm_calls) / result.reports:.1f}, at most {max(result.llm_calls)}.")
    print_text(f"Reports that fell back: {result.fallbacks.total()}.")
    print_text("".join(f"  {count}: {reason}\n" for reason, count in result.fallbacks.most_common()))
