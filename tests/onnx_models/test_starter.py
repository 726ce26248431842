"""The starter pack on real radiographs. With `-s`, the differences are printed."""

import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import safetensors.numpy
from onnxruntime.transformers.onnx_model import OnnxModel

from radrelay.core.mappings import Mappings
from radrelay.imaging.domains import read_domains
from radrelay.imaging.files import open_file
from radrelay.imaging.lineup import Lineup
from radrelay.imaging.network import Network, probe_images
from radrelay.imaging.packs import SHIPPED, Pack
from radrelay.imaging.preprocess import prepare
from radrelay.imaging.reader import ImageReader
from radrelay.onnx_models.half import to_fp16
from radrelay.onnx_models.probes import TOLERANCE, Probes
from radrelay.onnx_models.runtime import open_session
from tests.onnx_models.graphs import with_real_rounding


@pytest.fixture(scope="module")
def starter():
    return Pack.at(SHIPPED / "starter")


@pytest.fixture(scope="module")
def chest(starter):
    """Its part of the manifest, its session on the CPU, and its graph in fp16."""
    (spec,) = (spec for spec in starter.manifest.models if spec.domain == "chest_xray")
    graph, weights = starter.read(spec), safetensors.numpy.load(starter.read(spec.weights))
    return spec, open_session(graph, weights), to_fp16(graph, weights)


def radiographs(data_dir, kind, count):
    folder = data_dir / "images" / kind
    rows = csv.DictReader((folder / "labels.csv").read_text().splitlines())
    return [folder / row["file"] for row in rows if row["split"] == "val"][:count]


def test_no_arithmetic_is_done_on_a_shape(chest):
    """Shapes are worked out on the CPU, and copying one to the GPU rules out a CUDA graph."""
    model = onnx.load_from_string(chest[2])
    OnnxModel(model).topological_sort()
    constants, shapes = {each.name for each in model.graph.initializer}, set()
    for node in model.graph.node:
        data = node.input[:1] if node.op_type in ("Expand", "Reshape") else node.input
        if node.op_type == "Shape" or (shapes & set(data) and set(data) <= shapes | constants):
            shapes.update(node.output)
    casts = [node for node in model.graph.node if node.op_type == "Cast" and node.input[0] in shapes]
    to_floats = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
    assert not [node.name for node in casts if onnx.helper.get_node_attr_value(node, "to") in to_floats]


def test_fp16_passes_the_probes_only_if_it_holds_on_radiographs(chest, data_dir):
    spec, cpu, converted = chest
    run = with_real_rounding(converted)
    real = np.stack([prepare([open_file(path)[0]], spec.input).tensor for path in radiographs(data_dir, "chest", 5)])
    on_probes, on_real = (
        Probes(cpu, images).difference(lambda batch: [run(image[None]) for image in batch], [2])
        for images in (probe_images(spec.input), real)
    )
    print(f"fp16 differs by {on_probes:.4f} on the probes, and by {on_real:.4f} on radiographs")
    assert on_real <= TOLERANCE or on_probes > TOLERANCE


@pytest.mark.gpu
def test_every_network_is_batched_and_captured(real_gpu, starter):
    for spec in starter.manifest.networks:
        mode = Network(starter, spec, "cuda").mode
        print(spec.file, mode)
        assert mode.endswith("CUDA graphs, batches of up to 32")


@pytest.mark.gpu
@pytest.mark.parametrize("kind", ["chest", "knee", "dental"])
def test_the_gpu_gives_the_cpus_scores(real_gpu, starter, data_dir, kind):
    paths = radiographs(data_dir, kind, 64)
    cpu, gpu = (ImageReader(Lineup([starter], read_domains(Mappings(None)), device)) for device in ("cpu", "cuda"))
    with ThreadPoolExecutor(32) as threads:
        pairs = list(zip(map(cpu.read_file, paths), threads.map(gpu.read_file, paths), strict=True))

    assert all(expected.domain == found.domain for expected, found in pairs)
    differences = [
        abs(one.probability - other.probability)
        for expected, found in pairs
        for one, other in zip(expected.scores, found.scores, strict=True)
    ]
    print(f"{kind}: probabilities differ by at most {max(differences):.4f}")
    assert max(differences) <= TOLERANCE
