"""The GPU's path. Each test that takes `device` runs on the CPU's provider, and again on a GPU where there is one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.onnx_models import Session, image_like
from tests.onnx_models.graphs import SHAPE, classifier, graph, normal

IMAGES = np.random.default_rng(1).random((200, 1, *SHAPE), np.float32)


@pytest.fixture(params=["cpu_as_gpu", pytest.param("real_gpu", marks=pytest.mark.gpu)])
def device(request):
    request.getfixturevalue(request.param)
    return "cuda"


def opened_and_compared(model, device, images=IMAGES, tolerance=5e-3):
    """Gives the mode, less the device's name."""
    cpu, session = Session(model), Session(model, None, device)
    names = cpu.output_names[::-1]
    with ThreadPoolExecutor(40) as threads:
        answers = list(threads.map(lambda image: session.run(names, {"x": image}), images))
    for image, answer in zip(images, answers, strict=True):
        for found, expected in zip(answer, cpu.run(names, {"x": image}), strict=True):
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found, expected, tolerance, tolerance, strict=True)
            else:
                np.testing.assert_array_equal(found, expected, strict=True)
    return session.mode.partition(", ")[2]


def test_many_threads_each_get_the_cpus_answer(device):
    model = classifier("y = Identity(logits) p = Sigmoid(logits)", outputs="float[N,3] y, float[N,3] p")
    assert opened_and_compared(model, device) == "fp16, CUDA graphs, batches of up to 32"


@pytest.mark.parametrize(
    "model",
    [
        pytest.param(classifier(image="float[1,1,8,8] x", outputs="float[1,3] y"), id="fixed at the input"),
        pytest.param(classifier("y = Reshape(logits, shape)", shape=[1, 3]), id="fixed further in"),
        pytest.param(classifier("top = ReduceMax(logits) y = Sub(logits, top)"), id="mixes the images of a batch"),
        pytest.param(classifier("y = Transpose(logits)", outputs="float[3,N] y"), id="has its batch axis elsewhere"),
    ],
)
def test_a_graph_unfit_for_batches_takes_one_image_at_a_time(model, device):
    assert "batches" not in opened_and_compared(model, device)


def test_large_inputs_go_in_smaller_batches(device):
    model = graph("y = GlobalMaxPool(x)", "float[N,1,1,1,1] y", "float[N,1,16,256,256] x")
    assert Session(model, None, device).mode.endswith("batches of up to 8")


def test_integers_are_not_left_to_fp16(device):
    model = classifier("y = ArgMax<axis=1>(logits)", outputs="int64[N,1] y")
    assert opened_and_compared(model, device).startswith("fp32")


@pytest.mark.parametrize(
    ("then", "outputs", "weights"),
    [
        ("best = ArgMax<axis=1>(logits) y = Gather(words, best)", "string[N,1] y", {"words": list("abc")}),
        ("high = Greater(flat, half) y = NonZero(high)", "int64[2,K] y", {"half": np.float32(0.5)}),
    ],
    ids=["strings", "a shape that depends on the image"],
)
def test_outputs_that_fit_no_fixed_buffer_run_without_capture(then, outputs, weights, device):
    assert opened_and_compared(classifier(then, outputs=outputs, **weights), device) == "fp32"


def test_fp32_is_used_where_fp16_differs(device):
    """The head takes the difference of two columns that fp16 cannot tell apart."""
    w = np.ones((16, 2), np.float32) + np.float32([2**-12, 0])
    model = classifier(stem=np.abs(normal(64, 16)) / 50, w=w, head=np.float32([[1000] * 3, [-1000] * 3]))
    assert opened_and_compared(model, device) == "fp32, CUDA graphs, batches of up to 32"


def test_an_image_that_overflows_fp16_gets_the_cpus_answer(device):
    model = classifier(stem=np.abs(normal(64, 16)), w=np.abs(normal(16, 16)), head=np.abs(normal(16, 3)))
    images = IMAGES[:40] * np.float32([1, 1e6] * 20).reshape(-1, 1, 1, 1, 1)
    assert opened_and_compared(model, device, images).startswith("fp16")


def test_a_column_that_is_never_finite_is_no_overflow(device, caplog):
    model = classifier("y = Add(logits, bias)", bias=np.float32([0, np.nan, 0]))
    assert opened_and_compared(model, device).startswith("fp16")
    assert "overflowed" not in caplog.text


def test_a_wrong_shape_is_refused(device):
    with pytest.raises(ValueError, match=r"shape \(1, 1, 8, 8\)"):
        Session(classifier(), None, device).run(["y"], {"x": image_like(SHAPE)})


def test_a_graph_that_cannot_be_captured_runs_without(tamper, caplog):
    def refuse(session, capture):
        if capture:
            raise RuntimeError("This session cannot use the graph capture feature")

    tamper(refuse)
    assert opened_and_compared(classifier(), "cuda") == "fp16, batches of up to 32"
    assert "cannot use the graph capture feature" in caplog.text


def test_a_replay_that_ignores_new_input_is_not_used(tamper):
    def run_once(session, capture):
        run, seen = session.run_with_iobinding, set()

        def replay(binding, options):
            if (graph_id := options.get_run_config_entry("gpu_graph_id")) not in seen:
                seen.add(graph_id)
                run(binding, options)

        session.run_with_iobinding = replay

    tamper(run_once)
    assert opened_and_compared(classifier(), "cuda") == "fp16, batches of up to 32"


def test_each_graph_keeps_its_thread_and_its_addresses(tamper):
    uses = set()

    def watch(session, capture):
        run = session.run_with_iobinding

        def watched(binding, options):
            run(binding, options)
            address = binding.get_outputs()[0].data_ptr()
            uses.add((options.get_run_config_entry("gpu_graph_id"), address, threading.get_ident()))

        session.run_with_iobinding = watched

    tamper(watch)
    opened_and_compared(classifier(), "cuda")
    assert [len(set(each)) for each in (uses, *zip(*uses, strict=True))] == [5, 5, 5, 1]


def test_a_gpu_that_differs_in_fp32_too_is_refused(tamper):
    def skew(session, capture):
        run = session.run
        session.run_with_iobinding = lambda *arguments: None
        session.run = lambda *arguments: [output * 1.02 for output in run(*arguments)]

    tamper(skew)
    with pytest.raises(ConfigurationError, match=r"Even in fp32, the GPU's answers differ from the CPU's by 0\.02"):
        Session(classifier(), None, "cuda")


def test_a_gpu_too_full_to_open_a_graph_is_a_temporary_error(tamper):
    def fail(session, capture):
        raise RuntimeError("CUDA failure 2: out of memory")

    tamper(fail)
    with pytest.raises(TemporaryError, match="out of memory"):
        Session(classifier(), None, "cuda")
