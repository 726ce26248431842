"""`radrelay models`: listing, installing, exporting and checking model packs."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli import model_accuracy
from radrelay.cli.output import JsonOption, complain, print_json, print_table, print_text
from radrelay.core.errors import ConfigurationError, RadrelayError

if TYPE_CHECKING:
    from radrelay.imaging.packs import Pack
    from radrelay.settings import Settings

app = typer.Typer(help="List, install, export, check, evaluate and calibrate model packs.", no_args_is_help=True)

_Source = Annotated[str, typer.Argument(help="A pack's folder, or a name that `radrelay models list` shows.")]
_Weights = Annotated[
    Path | None, typer.Option(help="For torchxrayvision or biomedclip: weights that are already downloaded.")
]


@app.command("list")
def list_packs(as_json: JsonOption = False) -> None:
    """Show the packs that are installed, and the published models that can be."""
    from radrelay.imaging.packs import Pack, pack_folders
    from radrelay.models.exports import EXPORTS
    from radrelay.settings import load_settings

    settings = load_settings()
    folders, lines = pack_folders(settings.packs_dir), []
    blank = dict.fromkeys(("name", "version", "state", "does", "licence", "folder"))
    for name, folder in folders.items():
        try:
            manifest = Pack.at(folder).manifest
        except ConfigurationError as error:
            lines.append(blank | {"name": name, "state": "broken", "does": str(error), "folder": str(folder)})
            continue
        jobs = ["identifies domains"] * bool(manifest.identifier) + [f"reads {spec.domain}" for spec in manifest.models]
        state = "in use" if name in settings.packs else "installed"
        values = name, manifest.version, state, ", ".join(jobs), manifest.licence, str(folder)
        lines.append(dict(zip(blank, values, strict=True)))
    lines += [
        blank | {"name": name, "state": "not installed", "does": EXPORTS[name]} for name in EXPORTS.keys() - folders
    ]
    lines.sort(key=lambda line: (line["folder"] is None, line["name"]))
    if as_json:
        for line in lines:
            print_json(line)
    else:
        print_table([key.capitalize() for key in blank], ([*line.values()] for line in lines))


@app.command()
def install(
    source: _Source,
    weights: _Weights = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an installed pack of the same name.")] = False,
) -> None:
    """Check a pack and install it. From a folder, this needs no internet."""
    from radrelay.settings import load_settings

    settings = load_settings()
    with _obtained(source, weights, settings) as pack:
        name = pack.manifest.name
        if (settings.packs_dir / name).exists() and not replace:
            raise ConfigurationError(f"{name} is already installed. Add --replace, or give the pack another name.")
        _check(pack, settings)
        installed = pack.copy_to(settings.packs_dir / name)
    print_text(f"Installed {name} {installed.manifest.version} in {installed.folder}.")
    print_text(model_accuracy.how_to_use(name, settings))


@app.command()
def export(
    source: _Source,
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    weights: _Weights = None,
) -> None:
    """Write a pack with all of its weights to a folder, for a machine with no internet or no torch."""
    from radrelay.settings import load_settings

    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigurationError(f"{folder} must be a new or empty folder.")
    with _obtained(source, weights, load_settings(), prefer_installed=True) as pack:
        pack.copy_to(folder)
    print_text(f"Wrote {pack.manifest.name} to {folder}. Copy it over, and run `radrelay models install` on it.")


@app.command()
def check(
    sources: Annotated[list[str] | None, typer.Argument(help="Names or folders. By default, the packs in use.")] = None,
) -> None:
    """Verify each pack's checksums, run its networks, and say what will not be reported or coded."""
    from radrelay.imaging.packs import named_or_at
    from radrelay.settings import load_settings

    settings, failed = load_settings(), False
    for source in sources or settings.packs:
        try:
            _check(named_or_at(source, settings.packs_dir), settings)
        except RadrelayError as error:
            complain(f"{source}: {error}")
            failed = True
    if not (sources or failed):
        lineup = settings.image_reader().lineup
        jobs = (f"{pack.manifest.name} reads {domain}" for domain, pack in sorted(lineup.pack_of.items()))
        print_text(f"In use: {'; '.join([f'{lineup.identifier_pack.manifest.name} identifies domains', *jobs])}.")
    raise typer.Exit(int(failed))


app.command()(model_accuracy.evaluate)
app.command()(model_accuracy.calibrate)


def _check(pack: "Pack", settings: "Settings") -> None:
    from radrelay.imaging.pack_check import check_pack

    print_text(f"{pack.manifest.name} {pack.manifest.version}")
    for line in check_pack(pack, settings.mappings, settings.device):
        print_text(f"  {line}")


@contextmanager
def _obtained(
    source: str, weights: Path | None, settings: "Settings", *, prefer_installed: bool = False
) -> "Iterator[Pack]":
    """A published model is converted in a process of its own, so that ours never imports torch."""
    from radrelay.imaging.packs import Pack, is_pack_folder, named_or_at, pack_folders
    from radrelay.models.exports import EXPORTS

    at_hand = is_pack_folder(source) or (
        prefer_installed and not weights and source in pack_folders(settings.packs_dir)
    )
    if at_hand or source not in EXPORTS:
        if weights:
            raise ConfigurationError(f"--weights is only for {' and '.join(EXPORTS)}.")
        yield named_or_at(source, settings.packs_dir)
        return
    print_text(f"Making {source} from its published weights. This takes a few minutes.")
    with TemporaryDirectory(prefix="radrelay-") as scratch:
        options = [f"--weights={weights}"] if weights else []
        command = [sys.executable, "-P", "-m", "radrelay.models.exports", source, scratch, *options]
        made = subprocess.run(command, capture_output=True, text=True, check=False)
        if made.returncode:
            raise ConfigurationError(made.stderr.strip() or f"The export ended with status {made.returncode}.")
        yield Pack.at(Path(scratch))
