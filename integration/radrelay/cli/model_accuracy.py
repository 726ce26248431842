"""`radrelay models evaluate` and `calibrate`: a pack on a site's labelled images."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from radrelay.cli.output import JsonOption, print_json, print_table, print_text, with_progress
from radrelay.core.errors import ConfigurationError, MalformedInputError

if TYPE_CHECKING:
    from radrelay.imaging.evaluation import Read
    from radrelay.imaging.labels import LabelledImage
    from radrelay.imaging.manifest import ModelSpec
    from radrelay.imaging.packs import Pack
    from radrelay.settings import Settings

_Source = Annotated[str, typer.Argument(help="An installed pack's name, or a pack's folder.")]
_Labels = Annotated[Path, typer.Argument(help="A CSV with a `file` column and a column of 1 or 0 for each finding.")]
_Splits = Annotated[list[str] | None, typer.Option(help="Only the rows whose `split` column is this. Repeatable.")]
_DOMAIN_COLUMNS = ("domain", "labels")


def evaluate(
    source: _Source,
    labels: _Labels,
    split: _Splits = None,
    mean: Annotated[str, typer.Option(metavar="A,B,...", help="Also give the mean AUROC of these findings.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Measure a pack on labelled images: each output's AUROC or, with a `domain` column, the identifier."""
    from radrelay.imaging.domains import read_domains
    from radrelay.imaging.evaluation import domain_accuracy
    from radrelay.imaging.labels import plain_name, read_labels
    from radrelay.imaging.packs import named_or_at
    from radrelay.settings import load_settings

    settings, images = load_settings(), read_labels(labels, split or ())
    pack = named_or_at(source, settings.packs_dir)
    specs = _labelled_models(pack, images)
    column = next((name for name in _DOMAIN_COLUMNS if name in images[0].cells and pack.manifest.identifier), None)
    if not (specs or column):
        raise _no_column(pack, labels)
    averaged = list(filter(None, map(plain_name, mean.split(","))))
    if unknown := set(averaged) - {output.finding for spec in specs for output in spec.outputs} & {*images[0].cells}:
        raise MalformedInputError(f"--mean names {min(unknown)}, which is no output that has labels.")
    read = _read(pack, images, settings)
    for spec in specs:
        _show_model(_model_figures(spec, read, averaged), as_json)
    if column == "domain" or (column and not specs):  # beside findings, `labels` only repeats them
        labelled = [(plain_name(image.cells[column]), found) for image, found in read if image.cells[column]]
        result = domain_accuracy(labelled, read_domains(settings.mappings).domain)
        errors = [(label, found or "declined", count) for (label, found), count in result.errors.most_common()]
        if as_json:
            print_json(
                {"images": result.images, "right": result.right, "wrong_model": result.wrong_model, "errors": errors}
            )
            return
        print_text(f"Right: {result.right} of {result.images}. Scored by the wrong model: {result.wrong_model}.\n")
        if errors:
            print_table(("Labelled", "Taken for", "Images"), errors)


def calibrate(
    source: _Source,
    labels: _Labels,
    name: Annotated[str, typer.Option(help="The name of the new pack.")],
    split: _Splits = None,
    specificity: Annotated[float, typer.Option(min=0.5, max=0.999, help="Sets each operating point.")] = 0.9,
) -> None:
    """Install a copy of a pack whose probabilities, operating points and test figures are from your own images."""
    from radrelay.imaging.evaluation import MIN_CALIBRATION_NEGATIVES, recalibrated, with_evidence
    from radrelay.imaging.labels import read_labels
    from radrelay.imaging.manifest import MIN_TEST_POSITIVES, PLAIN_NAME
    from radrelay.imaging.packs import named_or_at, pack_folders
    from radrelay.settings import load_settings

    settings, images = load_settings(), read_labels(labels, split or ())
    pack = named_or_at(source, settings.packs_dir)
    if not re.fullmatch(PLAIN_NAME, name):
        raise ConfigurationError("--name may hold only letters, digits, dots, hyphens and underscores.")
    if name in pack_folders(settings.packs_dir):
        raise ConfigurationError(f"A pack named {name} is installed already. Choose another --name.")
    if not (specs := _labelled_models(pack, images)):
        raise _no_column(pack, labels)
    read = _read(pack, images, settings)
    models, refitted = [], []
    for spec in specs:
        outputs = [recalibrated(output, read, specificity) for output in spec.outputs]
        refitted += [output.finding for output in outputs if output]
        kept = [new or old for new, old in zip(outputs, spec.outputs, strict=True)]
        models.append(with_evidence(spec.model_copy(update={"outputs": kept}), read))
    needed = f"{MIN_TEST_POSITIVES} scored images with the finding and {MIN_CALIBRATION_NEGATIVES} without"
    if not refitted:
        raise MalformedInputError(f"No output can be calibrated: each needs {needed}.")
    today = datetime.now(UTC).date()
    note = (
        f"# {name}\n\n{pack.manifest.name} {pack.manifest.version}, calibrated on {today} on {len(read)} images, at a "
        f"specificity of {specificity:.1%}. Refitted: {', '.join(refitted)}. For those, the figures in "
        "`manifest.json` replace the ones in the original card below.\n\n---\n\n"
    )
    changes = {"name": name, "version": f"{today:%Y%m%d}", "identifier": None, "models": models}
    made = pack.changed(changes).copy_to(settings.packs_dir / name, note)
    rows = (
        (
            output.finding,
            "yes" if output.finding in refitted else "no",
            f"{output.threshold:.3f}",
            output.test and f"{output.test.auroc:.3f}",
            "yes" if output.assessed else "no",
        )
        for spec in models
        for output in spec.outputs
    )
    print_table(("Finding", "Refitted", "Operating point", "AUROC", "Reported"), rows)
    print_text(f"\nAn output is refitted where it has {needed}.\nInstalled {name} in {made.folder}.")
    print_text(how_to_use(name, settings))


def how_to_use(name: str, settings: "Settings") -> str:
    if name in settings.packs:
        return "It is in the setting `packs`. Restart the service to use it."
    listed = ", ".join(f'"{each}"' for each in (name, *settings.packs))
    return f"To use it, put this in radrelay.toml and restart the service:\npacks = [{listed}]"


def _labelled_models(pack: "Pack", images: "Sequence[LabelledImage]") -> "list[ModelSpec]":
    """The models that have an output with a column. A slip in a cell shows now, and not after the images are read."""
    specs = [spec for spec in pack.manifest.models if any(output.finding in images[0].cells for output in spec.outputs)]
    for finding in (output.finding for spec in specs for output in spec.outputs):
        for image in images:
            image.has(finding)
    return specs


def _no_column(pack: "Pack", labels: Path) -> MalformedInputError:
    names = [output.finding for spec in pack.manifest.models for output in spec.outputs]
    wanted = ", ".join(names + ["domain"] * bool(pack.manifest.identifier))
    return MalformedInputError(f"{labels} has no column that {pack.manifest.name} can be measured on: {wanted}.")


def _read(pack: "Pack", images: "Sequence[LabelledImage]", settings: "Settings") -> "Read":
    from radrelay.imaging.many import read_files

    if missing := [image for image in images if not image.path.is_file()]:
        raise MalformedInputError(f"{missing[0].place}: there is no file {missing[0].path} ({len(missing)} missing).")
    readings = read_files(settings.image_reader(first=pack), (image.path for image in images), heat_maps=False)
    return list(zip(images, with_progress(readings, "Reading", len(images)), strict=True))


def _model_figures(spec: "ModelSpec", read: "Read", averaged: Sequence[str]) -> dict[str, Any]:
    from radrelay.imaging.evaluation import accuracy

    own = [(image, found) for image, found in read if found.scores and found.domain == spec.domain]
    reasons = (
        found.not_analysed or f"taken for {found.domain}"
        for _, found in read
        if not (found.scores and found.domain == spec.domain)
    )
    outputs = [output for output in spec.outputs if output.finding in read[0][0].cells]
    chosen = [output for output in outputs if output.finding in averaged]
    mean = accuracy(chosen, own) if chosen else None
    clean = [found for image, found in own if all(image.has(output.finding) is False for output in outputs)]
    return {
        "domain": spec.domain,
        "images": len(read),
        "not_scored": dict(Counter(reasons).most_common()),
        "outputs": {each.finding: asdict(accuracy([each], own)) | {"reported": each.assessed} for each in outputs},
        "mean": mean and {"auroc": mean.auroc, "interval": mean.interval},
        "without_findings": len(clean),
        "of_those_flagged": sum(any(score.flagged for score in found.scores) for found in clean),
    }


def _show_model(figures: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(figures)
        return

    def auroc(each: dict[str, Any]) -> str:
        return "-" if each["auroc"] is None else "{:.3f} ({:.2f}-{:.2f})".format(each["auroc"], *each["interval"])

    def rates(each: dict[str, Any]) -> list[str]:
        return ["-" if each[key] is None else f"{each[key]:.0%}" for key in ("sensitivity", "specificity")]

    print_text(f"{figures['domain']}: {figures['images']} images.")
    print_text("".join(f"Not scored, and left out: {count} ({why}).\n" for why, count in figures["not_scored"].items()))
    print_table(
        ("Finding", "Positives", "Negatives", "AUROC (95% interval)", "Sensitivity", "Specificity", "Reported"),
        (
            (name, each["positives"], each["negatives"], auroc(each), *rates(each), "yes" if each["reported"] else "no")
            for name, each in figures["outputs"].items()
        ),
    )
    print_text("\n`Reported` follows the pack's own figures. `radrelay models calibrate` makes it follow these.")
    flagged, clean = figures["of_those_flagged"], figures["without_findings"]
    print_text(f"Images with none of these findings that get a flag: {flagged} of {clean}.")
    if figures["mean"]:
        print_text(f"Mean AUROC of the chosen findings: {auroc(figures['mean'])}.")
