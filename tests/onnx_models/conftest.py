import threading
from contextlib import contextmanager

import pytest

from radrelay.core.errors import ConfigurationError
from radrelay.onnx_models import gpu, require_device
from radrelay.onnx_models.runtime import GPU_THREAD, open_session


@pytest.fixture
def cpu_as_gpu(monkeypatch):
    """Sessions asked for on "cuda" take the GPU's path, but on the CPU's provider and memory."""
    real = gpu.GpuSession
    monkeypatch.setattr(gpu, "GpuSession", lambda *arguments: real(*arguments[:-1], "cpu"))
    monkeypatch.setattr("radrelay.onnx_models.session.require_device", lambda device: None)
    monkeypatch.setattr("radrelay.imaging.network.require_device", lambda device: None)


@pytest.fixture
def tamper(monkeypatch, cpu_as_gpu):
    """Hands each session opened for the GPU to a function, with whether it is to capture."""

    def install(change):
        def opened(*arguments, capture):
            session = open_session(*arguments, capture=capture)
            change(session, capture)
            return session

        monkeypatch.setattr(gpu, "open_session", opened)

    return install


@pytest.fixture
def busy_gpu():
    @contextmanager
    def held():
        released = threading.Event()
        GPU_THREAD.submit(released.wait)
        try:
            yield
        finally:
            released.set()

    return held


@pytest.fixture(scope="session")
def real_gpu():
    try:
        require_device("cuda")
    except ConfigurationError as error:
        pytest.skip(f"needs a GPU: {error}")
