import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests

pytestmark = pytest.mark.llm

LAUNCHER = Path(__file__).parents[2] / "scripts" / "local_llm.py"
COMMAND = "import os; print(os.environ['RADRELAY_LLM_URL'], flush=True); input(); raise SystemExit(3)"
ENDINGS = {
    "the command exits": (lambda launcher: launcher.communicate("\n"), 3),
    "the launcher is terminated": (lambda launcher: launcher.terminate(), 128 + signal.SIGTERM),
}


@pytest.mark.parametrize(("end", "status"), ENDINGS.values(), ids=ENDINGS)
def test_server_lives_as_long_as_the_command(end, status):
    command = [sys.executable, LAUNCHER, sys.executable, "-c", COMMAND]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as launcher:
        models = launcher.stdout.readline().strip() + "/models"
        assert requests.get(models, timeout=30).json()["data"][0]["id"] == "smollm2-360m-instruct"
        end(launcher)
        assert launcher.wait(60) == status
    with pytest.raises(requests.ConnectionError):
        requests.get(models, timeout=30)
