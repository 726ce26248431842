"""`radrelay read`: scores and a draft for each image."""

from pathlib import Path
from typing import Annotated

import typer

from radrelay.cli.output import JsonOption, complain, print_json, print_text
from radrelay.cli.readings import HeatMapFolder, HeatMapsOption, print_scores, reading_fields


def read(
    paths: Annotated[list[str], typer.Argument(help="DICOM files, pictures, or folders of them.")],
    heat_maps: HeatMapsOption = None,
    as_json: JsonOption = False,
) -> None:
    """Identify each image's domain, score it and draft a report. Nothing is stored or sent."""
    from radrelay.imaging.many import read_files
    from radrelay.imaging.overlays import file_overlays
    from radrelay.reporting.drafting import Drafter
    from radrelay.settings import load_settings

    settings = load_settings()
    reader = settings.image_reader()
    drafter = Drafter(settings.mappings, settings.chat_client(), settings.prob2text)
    folder = HeatMapFolder(heat_maps) if heat_maps else None
    listed = [_files(path) for path in paths]
    names = [name for found in listed for name in found]
    failed = not all(listed)
    for name, reading in zip(names, read_files(reader, map(Path, names), heat_maps=bool(folder)), strict=True):
        draft = drafter.draft([reading])
        saved = folder.save(Path(name).name, file_overlays(Path(name), reading)) if folder else []
        if reading.failed:
            complain(f"{name}: {reading.not_analysed}")
            failed = True
        if as_json:
            drafted = {"report": draft.text, "fallback": draft.fallback}
            print_json({"file": name} | reading_fields(reading) | drafted | {"heat_maps": saved})
            continue
        print_scores(name, reading)
        print_text("".join([f"\n{draft.text}\n", *(f"\nHeat map: {path}" for path in saved), "\n" * bool(saved)]))
    raise typer.Exit(int(failed))


def _files(name: str) -> list[str]:
    if not Path(name).is_dir():
        return [name]
    found = sorted(str(path) for path in Path(name).rglob("[!.]*") if path.is_file())
    if not found:
        complain(f"{name}: the folder holds no files.")
    return found
