"""Converts a graph to fp16, but for the parts that need fp32. Only the GPU uses this, and so the onnx package."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from radrelay.onnx_models.runtime import Weights, open_session

_PRODUCTS = {"Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul", "Attention"}
# Softmax is not here: its CUDA kernel sums in fp32 whatever it is given.
_SUMS = {"LayerNormalization", "ReduceL2", "ReduceLogSumExp", "ReduceMean", "ReduceSum", "ReduceSumSquare"}


def to_fp16(graph: bytes, weights: Weights | None) -> bytes:
    """Inputs and outputs stay fp32."""
    # A low-rank update is lost in rounding unless it is added to its weight first.
    with TemporaryDirectory(prefix="radrelay-") as folder:
        folded = Path(folder, "folded.onnx")
        open_session(graph, weights, fold_to=folded)
        model = onnx.load(folded)
    for index, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{index}"
    kept = [*_stem(model.graph), *_head_and_sums(model.graph)]
    converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True, node_block_list=kept))
    # The converter goes to fp16 and back between one fp32 node and the next.
    converted.remove_cascaded_cast_nodes()
    return bytes(converted.model.SerializeToString())


def _stem(graph: onnx.GraphProto) -> Iterator[str]:
    """From the input to its first product, where rounding would blur faint differences between pixels."""
    pixels = {each.name for each in graph.input} - {each.name for each in graph.initializer}
    for node in graph.node:
        if node.op_type != "Shape" and not pixels.isdisjoint(node.input):
            yield node.name
            if node.op_type not in _PRODUCTS:
                pixels.update(node.output)


def _head_and_sums(graph: onnx.GraphProto) -> Iterator[str]:
    """Each output back to its last product or layer norm, and each sum back to just short of a product.

    In a transformer, what feeds the layer norms is the residual stream, whose few large values would swamp the rest.
    """
    head = {output.name for output in graph.output}
    summed: set[str] = set()
    for node in reversed(graph.node):
        in_head, product = not head.isdisjoint(node.output), node.op_type in _PRODUCTS
        in_sum = not product and (node.op_type in _SUMS or not summed.isdisjoint(node.output))
        if node.op_type != "Shape" and (in_head or in_sum):
            yield node.name
            head_goes_on = in_head and not product and node.op_type != "LayerNormalization"
            (head if head_goes_on else summed).update(node.input)
