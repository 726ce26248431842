"""Model packs as a site would write them, around networks small enough to reason about."""

import hashlib
import json

import numpy as np
import onnx
from PIL import Image

from radrelay.imaging.domains import read_domains
from radrelay.imaging.lineup import Lineup
from radrelay.imaging.packs import Pack
from radrelay.imaging.reader import ImageReader
from radrelay.settings import Settings

SHAPE = {"channels": 1, "fit": "squeeze", "height": 28, "width": 28}
QUADRANTS = ["upper left", "upper right", "lower left", "lower right"]


def network(body, outputs, shape="1, 28, 28", **constants):
    header = f'<ir_version: 9, opset_import: ["" : 20]> g (float[N, {shape}] x) => ({outputs})'
    model = onnx.parser.parse_model(f"{header} {{ {body} }}")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in constants.items())
    return model.SerializeToString()


def quadrants(then="", outputs="", **constants):
    """A logit for each quadrant, from -10 where it is black to 10 where it is white, and heat to match."""
    body = """
        means = AveragePool<kernel_shape = [14, 14], strides = [14, 14]>(x)
        scaled = Mul(means, twenty)  centred = Sub(scaled, ten)  logits = Flatten(centred)  heat = Mul(centred, own)
    """
    numbers = {"twenty": np.float32(20), "ten": np.float32(10), "own": np.eye(4, dtype=np.float32).reshape(4, 2, 2)}
    return network(body + then, f"float[N, 4] logits, float[N, 4, 2, 2] heat{outputs}", **numbers, **constants)


def constant(values):
    weights = {"w": np.zeros((28 * 28, len(values)), np.float32), "b": np.float32(values)}
    body = "flat = Flatten(x) zeros = MatMul(flat, w) logits = Add(zeros, b)"
    return network(body, f"float[N, {len(values)}] logits", **weights)


def output(finding="effusion", column=0, **fields):
    named = {"finding": finding, "label": finding.replace("_", " "), "concept": f"cxr.{finding}", "column": column}
    return named | {"threshold": 0.5, "test": {"auroc": 0.9}} | fields


def write_pack(folder, graph=None, outputs=None, domain="chest_xray", identifies=True, **fields):
    """Its identifier takes every picture for `domain`."""

    def saved(name, content):
        (folder / name).write_bytes(content)
        return {"file": name, "sha256": hashlib.sha256(content).hexdigest(), "input": SHAPE}

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.md").write_text("# The card\n")
    model = saved("model.onnx", graph or quadrants()) | {"domain": domain, "min_age_years": 18, "scores_are": "logits"}
    manifest = {"format": 1, "name": folder.name, "version": "1", "licence": "None"}
    manifest["models"] = [model | {"outputs": outputs or [output()]} | fields]
    if identifies:
        head = {"kind": "head", "classes": [domain, None], "min_confidence": 0.5}
        manifest["identifier"] = saved("identifier.onnx", constant([5, 0])) | head
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


def reader_of(*folders):
    return ImageReader(Lineup(list(map(Pack.at, folders)), read_domains(Settings().mappings), "cpu"))


def four_squares(*greys):
    """A picture with these quadrants, each from 0 to 1."""
    return np.kron(np.reshape(greys, (2, 2)) * 255, np.ones((14, 14))).round().astype(np.uint8)


def save_squares(path, *greys):
    Image.fromarray(four_squares(*greys)).save(path)
    return path
