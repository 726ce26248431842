"""Writes a pack's files."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

import torch

from radrelay.imaging.manifest import PackFile, write_manifest
from radrelay.imaging.packs import CARD_FILE, Pack

from .graphs import strip_notes

_OPSET = 20
_CARDS = Path(__file__).with_name("cards")


def onnx_graph(
    network: Any, forward: Callable[[Any], Any], example: Any, names: Sequence[str], longest: Mapping[int, int | None]
) -> bytes:
    """`names` are the input's and then the outputs'. `longest` has the input's free axes, and the limit of each."""
    wrapper = torch.nn.Module()
    wrapper.network = network
    wrapper.forward = forward
    program = torch.onnx.export(
        wrapper.eval(),
        (example,),
        input_names=names[:1],
        output_names=names[1:],
        dynamic_shapes=[{axis: torch.export.Dim(f"axis{axis}", max=limit) for axis, limit in longest.items()}],
        opset_version=_OPSET,
        dynamo=True,
        optimize=False,  # onnxruntime does so when it opens the graph
        verbose=False,
    )
    model = program.model_proto
    strip_notes(model)
    graph: bytes = model.SerializeToString()
    return graph


def write_file(folder: Path, name: str, content: bytes) -> PackFile:
    (folder / name).write_bytes(content)
    return PackFile(file=name, sha256=hashlib.sha256(content).hexdigest())


def finish(pack: Pack, **card_fields: str) -> None:
    """The manifest comes last, so an export that was cut short is not a pack."""
    card = Template((_CARDS / f"{pack.manifest.name}.md").read_text(encoding="utf-8"))
    (pack.folder / CARD_FILE).write_text(card.substitute(card_fields), encoding="utf-8")
    write_manifest(pack.manifest, pack.folder)
