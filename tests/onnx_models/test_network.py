import hashlib

import numpy as np
import pytest

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.imaging.manifest import NetworkSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from tests.onnx_models.graphs import SHAPE, classifier, graph

IMAGE = np.ones(SHAPE, np.float32)


@pytest.fixture
def network(tmp_path, cpu_as_gpu):
    def opened(model, **steps):
        (tmp_path / "model.onnx").write_bytes(model)
        steps = {"channels": 1, "fit": "crop", "height": 8, "width": 8} | steps
        spec = NetworkSpec(file="model.onnx", sha256=hashlib.sha256(model).hexdigest(), input=steps)
        return Network(Pack(tmp_path, None), spec, "cuda")

    return opened


def test_the_manifest_gives_the_probes_their_shape(network):
    model = graph("y = GlobalMaxPool(x)", "float[N,3,1,1,1] y", "float[N,3,D,H,W] x")
    opened = network(model, channels=3, slices=2, mean=[0.1, 0.2, 0.3])
    assert opened.run(np.ones((3, 2, 8, 8), np.float32))["y"].ravel().tolist() == [1, 1, 1]


def test_the_manifest_gives_the_probes_their_range(network):
    assert "fp16" in network(classifier()).mode
    assert "fp32" in network(classifier(), deviation=[1e-6]).mode


def test_a_fault_of_the_gpu_is_temporary(network, tamper):
    sessions = []
    tamper(lambda session, capture: sessions.append(session))
    opened = network(classifier())
    before = opened.run(IMAGE)["y"]

    def fail(*arguments):
        raise RuntimeError("CUDA failure 2: out of memory")

    sessions[0].run_with_iobinding = fail
    with pytest.raises(TemporaryError, match="out of memory"):
        opened.run(IMAGE)
    del sessions[0].run_with_iobinding
    np.testing.assert_array_equal(opened.run(IMAGE)["y"], before)


def test_a_fault_of_the_graph_is_still_a_mismatch(network):
    model = graph("at = Cast<to=7>(x) y = Gather(table, at)", "float[N,1,8,8] y", table=np.float32([1, 2]))
    with pytest.raises(ConfigurationError, match="does not match its manifest"):
        network(model).run(IMAGE * 5)


def test_a_refusal_names_the_file(network):
    model = graph("y = Add(x, other)", "float[N,1,8,8] y", "float[N,1,8,8] x, float[N,1,8,8] other")
    with pytest.raises(ConfigurationError, match=r"model\.onnx: .* one input"):
        network(model)
