import numpy as np
from onnx import TensorProto, helper

from radrelay.models.exports.graphs import strip_notes
from radrelay.onnx_models import Session

TRACE = 'File "/home/site/network.py", line 7'


def noted(part):
    part.doc_string = TRACE
    part.metadata_props.add(key="stack_trace", value=TRACE)
    return part


def number(name):
    return noted(helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]))


def branch(operator):
    return noted(
        helper.make_graph([noted(helper.make_node(operator, ["x"], [operator]))], operator, [], [number(operator)])
    )


def test_notes_go_at_every_depth_and_the_graph_still_runs():
    choice = noted(helper.make_node("If", ["yes"], ["y"], then_branch=branch("Neg"), else_branch=branch("Abs")))
    yes = noted(helper.make_tensor("yes", TensorProto.BOOL, [], [True]))
    graph = noted(helper.make_graph([choice], "choice", [number("x")], [number("y")], [yes]))
    model = noted(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)]))

    strip_notes(model)

    assert b"/home/site" not in model.SerializeToString()
    assert Session(model.SerializeToString()).run(["y"], {"x": np.float32([2])}) == [-2]
