import weakref

import numpy as np
import pytest

from radrelay.onnx_models import Session
from tests.onnx_models.graphs import graph


@pytest.mark.parametrize("width", [2, 100_000])
def test_weights_are_copied_and_let_go(width):
    """Were a release of onnxruntime to use them in place, letting them go would corrupt the scores."""
    weights = {"weight": np.ones(width, np.float32), "unnamed": np.ones(1, np.float32)}
    adder = graph("y = Add(x, weight)", f"float[{width}] y", "float[1] x", ["weight"], weight=weights["weight"])
    session = Session(adder, weights)
    weights["weight"][:] = 7
    weight = weakref.ref(weights.pop("weight"))

    assert weight() is None
    assert set(session.run(["y"], {"x": np.ones(1, np.float32)})[0]) == {2}
    assert session.mode == "cpu, fp32"
