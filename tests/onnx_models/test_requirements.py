import os
import subprocess
import sys
from importlib.metadata import packages_distributions

import pytest

from radrelay.core.errors import ConfigurationError
from radrelay.onnx_models import Session, require_device
from radrelay.onnx_models.runtime import ProviderNotLoadedError, open_session
from tests.onnx_models.graphs import classifier

cpu_build = pytest.mark.skipif(
    packages_distributions()["onnxruntime"] != ["onnxruntime"], reason="onnxruntime-gpu is installed"
)


@cpu_build
def test_the_cpu_build_is_refused():
    with pytest.raises(ConfigurationError, match="not built for CUDA"):
        Session(classifier(), None, "cuda")


@cpu_build
def test_both_builds_together_are_refused(tmp_path, monkeypatch):
    record = tmp_path / "onnxruntime_gpu-1.32.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: onnxruntime-gpu\nVersion: 1.32.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ConfigurationError, match=r"both installed.*--no-deps onnxruntime-gpu==1\.32\.0"):
        require_device("cuda")


@cpu_build
@pytest.mark.filterwarnings("ignore:Specified provider")
def test_onnxruntime_may_not_fall_back_to_the_cpu():
    with pytest.raises(ProviderNotLoadedError):
        open_session(classifier(), device="cuda")


def test_the_cpu_needs_no_onnx_package():
    code = (
        "import sys; sys.modules['onnx'] = None; import radrelay.onnx_models as m; m.Session(sys.stdin.buffer.read())"
    )
    subprocess.run([sys.executable, "-c", code], input=classifier(), check=True)


@pytest.mark.gpu
def test_a_hidden_gpu_is_refused(real_gpu):
    command = [sys.executable, "-c", "from radrelay.onnx_models import require_device; require_device('cuda')"]
    done = subprocess.run(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": "-1"}, capture_output=True, text=True)
    assert "no GPU could be used" in done.stderr
