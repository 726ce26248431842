"""`radrelay read`: scores and a draft for each image."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from radrelay.cli.output import JsonOption, complain, print_json, print_table, print_text
from radrelay.core.readings import Score


def read(
    paths: Annotated[list[str], typer.Argument(help="DICOM files, pictures, or folders of them.")],
    as_json: JsonOption = False,
) -> None:
    """Identify each image's domain, score it and draft a report. Nothing is stored or sent."""
    from radrelay.reporting.drafting import Drafter
    from radrelay.settings import load_settings

    settings = load_settings()
    reader, drafter = settings.image_reader(), Drafter(settings.mappings, settings.chat_client())
    failed = False
    for name in (name for path in paths for name in _files(path)):
        reading = reader.read_file(Path(name))
        draft = drafter.draft([reading])
        if reading.failed:
            complain(f"{name}: {reading.not_analysed}")
            failed = True
        if as_json:
            scores = {score.finding: score.probability for score in reading.scores}
            line = {"file": name, "domain": reading.domain, "scores": scores, "report": draft.text}
            print_json(line | {"not_analysed": reading.not_analysed, "fallback": draft.fallback})
            continue
        print_text(f"{name}: {reading.domain or 'no known domain'}\n")
        if reading.scores:
            print_table(("Finding", "Score", "Operating point", "Outcome"), map(_row, reading.scores))
        print_text(f"\n{draft.text}\n")
    raise typer.Exit(int(failed))


def _files(name: str) -> Iterator[str]:
    if not Path(name).is_dir():
        yield name
    elif found := sorted(str(path) for path in Path(name).rglob("[!.]*") if path.is_file()):
        yield from found
    else:
        complain(f"{name}: the folder holds no files.")


def _row(score: Score) -> tuple[str, ...]:
    outcome = "flagged" if score.flagged else "not flagged" if score.assessed else "not assessed"
    return score.label, f"{score.probability:.3f}", f"{score.threshold:.3f}", outcome
