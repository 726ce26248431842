import numpy as np
import pytest

from radrelay.onnx_models.batching import Batches, BoundBatches, Queue
from radrelay.onnx_models.runtime import open_session
from tests.onnx_models.graphs import SHAPE, graph

SIZES = (1, 4, 8)


def numbered(count):
    return [np.full(SHAPE, number, np.float32) for number in range(count)]


@pytest.fixture(params=["plain", "bound"])
def batches(request):
    session = open_session(graph("y = Neg(x) n = Cast<to=7>(x)", "float[N,1,8,8] y, int64[N,1,8,8] n"))
    if request.param == "plain":
        return Batches(session, SIZES)
    image = numbered(1)[0]
    return BoundBatches(session, SIZES, "cpu", image, session.run(None, {"x": image[None]}))


def test_those_who_wait_share_batches_and_each_keeps_its_own_answer(batches, busy_gpu):
    counts = []
    queue = Queue(lambda images: counts.append(len(images)) or batches(images), max(SIZES))
    with busy_gpu():
        futures = [queue.submit(image) for image in numbered(19)]
    answers = [future.result() for future in futures]
    alone = [queue.submit(image).result() for image in numbered(2)]

    assert counts == [8, 8, 3, 1, 1]
    for number, (negated, whole) in [*enumerate(answers), *enumerate(alone)]:
        np.testing.assert_array_equal(negated, np.full((1, *SHAPE), -number, np.float32), strict=True)
        np.testing.assert_array_equal(whole, np.full((1, *SHAPE), number, np.int64), strict=True)


def test_an_error_reaches_everyone_in_its_batch_and_nobody_after(batches, busy_gpu):
    def run(images):
        if images.min() == 0:
            raise RuntimeError("out of memory")
        return batches(images)

    queue = Queue(run, max(SIZES))
    with busy_gpu():
        *spoilt, later = [queue.submit(image) for image in numbered(9)]

    assert [str(future.exception()) for future in spoilt] == ["out of memory"] * 8
    assert later.result()[1].max() == 8
