"""Small graphs, and a way to run one with fp16's real rounding."""

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.parser import parse_model
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from onnxruntime.transformers.onnx_model import OnnxModel
from scipy import special

SHAPE = (1, 8, 8)


def graph(body, outputs="float[N,3] y", image="float[N,1,8,8] x", external=(), **weights):
    """`body` is in ONNX's text syntax. The weights named in `external` are left out of the file."""
    model = parse_model(f'<ir_version: 10, opset_import: ["": 20]> test ({image}) => ({outputs}) {{ {body} }}')
    for name, array in weights.items():
        tensor = numpy_helper.from_array(np.asarray(array), name)
        if name in external:
            onnx.external_data_helper.set_external_data(tensor, location="hub")
            tensor.ClearField("raw_data")
        model.graph.initializer.append(tensor)
    return model.SerializeToString()


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, shape[0] ** -0.5, shape).astype(np.float32)


def classifier(then="y = Identity(logits)", **changes):
    """Three layers, of which the middle one goes to fp16."""
    layers = "flat = Flatten(x) a = MatMul(flat, stem) b = MatMul(a, w) c = Relu(b) logits = MatMul(c, head)"
    return graph(f"{layers} {then}", **{"stem": normal(64, 16), "w": normal(16, 16), "head": normal(16, 3)} | changes)


def _in_fp32(name, compute):
    def run(self, *inputs, **attributes):
        return (compute(*(each.astype(np.float32) for each in inputs), **attributes).astype(inputs[0].dtype),)

    return type(name, (OpRun,), {"_run": run})


def with_real_rounding(converted):
    """onnxruntime's CPU provider keeps fp32 between fp16 nodes. This sums in fp32, as CUDA does, and then rounds."""
    model = onnx.load_from_string(converted)
    OnnxModel(model).topological_sort()
    operators = [
        _in_fp32("MatMul", np.matmul),
        _in_fp32("Softmax", lambda x, axis: special.softmax(x, axis)),
        _in_fp32("Gelu", lambda x, approximate: x * special.ndtr(x)),
    ]
    evaluator = ReferenceEvaluator(model, new_ops=operators)
    return lambda image: evaluator.run(None, {model.graph.input[0].name: image})
