import numpy as np
import onnx
from onnx import numpy_helper

from radrelay.onnx_models import image_like
from radrelay.onnx_models.half import to_fp16
from tests.onnx_models.graphs import SHAPE, classifier, graph, normal, with_real_rounding


def weights_of(converted):
    return {each.name: numpy_helper.to_array(each) for each in onnx.load_from_string(converted).graph.initializer}


def test_the_first_and_last_layers_stay_fp32():
    types = {name: weight.dtype for name, weight in weights_of(to_fp16(classifier(), None)).items()}
    assert types == {"stem": np.float32, "w": np.float16, "head": np.float32}


def test_an_update_is_added_to_its_published_weight_before_rounding():
    body = """flat = Flatten(x) a = MatMul(flat, stem) update = MatMul(up, down) tuned = Add(published, update)
        b = MatMul(a, tuned) y = MatMul(b, head)"""
    published, up, down = normal(16, 16), normal(16, 1), normal(1, 16) / 64
    weights = {"stem": normal(64, 16), "head": normal(16, 3), "published": published, "up": up, "down": down}

    converted = to_fp16(graph(body, external=["published"], **weights), {"published": published})

    np.testing.assert_array_equal(weights_of(converted)["tuned"], np.float16(published + up @ down), strict=True)


def test_a_residual_stream_is_never_rounded():
    """Its values are past fp16's largest, so one rounding anywhere along it would show."""
    body = """flat = Flatten(x) embedded = MatMul(flat, stem) first = Add(embedded, large)
        a = LayerNormalization(first, one) b = MatMul(a, w) second = Add(first, b)
        c = LayerNormalization(second, one) d = MatMul(c, w) third = Add(second, d)
        e = LayerNormalization(third, one) y = MatMul(e, head)"""
    large, one = np.float32([1e5] + [0] * 15), np.ones(16, np.float32)
    weights = {"stem": normal(64, 16), "w": normal(16, 16), "head": normal(16, 3), "large": large, "one": one}
    original = graph(body, "float[N,3] y, float[N,16] e", **weights)
    converted, images = to_fp16(original, None), image_like(SHAPE)

    assert weights_of(converted)["w"].dtype == np.float16
    for found, expected in zip(*(with_real_rounding(each)(images) for each in (converted, original)), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
