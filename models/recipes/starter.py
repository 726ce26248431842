"""Trains the starter pack's networks, or some of them, and records each output's accuracy on the test split.

python -m models.recipes.starter DATA_FOLDER CHECKPOINT_FOLDER [--only NAME]...
"""

import argparse
from pathlib import Path

from radrelay.imaging.evaluation import with_evidence
from radrelay.imaging.labels import read_labels
from radrelay.imaging.manifest import HeadIdentifierSpec, ModelSpec, read_manifest, write_manifest
from radrelay.imaging.model import Model
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import file_picture

from .cad import train_cad
from .export import export
from .identifier import train_identifier
from .tasks import TASKS, Task

STARTER = Path(__file__).parents[1] / "starter"
_IDENTIFIER = "domains"


def make_identifier(data: Path) -> None:
    network, fields = train_identifier(data)
    fields |= export(network, fields["input"], ["logits"], STARTER / f"{_IDENTIFIER}.onnx")
    manifest = read_manifest(STARTER)
    manifest.identifier = HeadIdentifierSpec.model_validate(fields)
    write_manifest(manifest, STARTER)


def make_model(task: Task, data: Path, checkpoints: Path) -> None:
    network, fields = train_cad(task, data, checkpoints)
    outputs = ["logits", "heat", *([fields["gate"].tensor] if fields["gate"] else [])]
    spec = ModelSpec.model_validate(fields | export(network, fields["input"], outputs, STARTER / f"{task.name}.onnx"))
    model = Model(Pack.at(STARTER), spec, "cpu")
    images = read_labels(data / task.name, ["test"])
    spec = with_evidence(spec, [(image, model.read([file_picture(image.path)], None)) for image in images])
    manifest = read_manifest(STARTER)
    others = (other for other in manifest.models if other.domain != spec.domain)
    manifest.models = sorted([spec, *others], key=lambda each: each.domain)
    write_manifest(manifest, STARTER)


def main() -> None:
    names = [_IDENTIFIER, *(task.name for task in TASKS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkpoints", type=Path, help="A fine-tuning whose checkpoint is here is not repeated.")
    parser.add_argument("--only", choices=names, action="append")
    arguments = parser.parse_args()
    chosen = arguments.only or names
    arguments.checkpoints.mkdir(parents=True, exist_ok=True)
    if _IDENTIFIER in chosen:
        make_identifier(arguments.data)
    for task in TASKS:
        if task.name in chosen:
            make_model(task, arguments.data, arguments.checkpoints)


if __name__ == "__main__":
    main()
