"""Usage: python scripts/local_llm.py COMMAND [ARGUMENT...]

Runs COMMAND with RADRELAY_LLM_URL and RADRELAY_LLM_MODEL naming a llama.cpp server on this machine,
stops the server, and exits with COMMAND's status.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import requests
from gguf_conversion import CHECKPOINT_FILES, convert
from huggingface_hub import snapshot_download
from platformdirs import user_cache_path

HUB_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
MODEL_NAME = "smollm2-360m-instruct"
CONTEXT_TOKENS = 8192
LOOPBACK = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 10
CACHE = user_cache_path("radrelay")


def server_program() -> str:
    prefix = CACHE / "llama.cpp"
    installed = prefix / "bin" / "llama-server"
    if found := shutil.which("llama-server") or shutil.which(installed):
        return str(found)
    installer = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    if not installer:
        sys.exit(
            "llama-server is not on PATH. Install llama.cpp (`brew install llama.cpp`, or a release from "
            "https://github.com/ggml-org/llama.cpp), or install micromamba or conda and run this again."
        )
    print(f"Installing llama.cpp into {prefix} (first run only).", file=sys.stderr)
    create = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
    if subprocess.run([*create, "-c", "conda-forge", "llama.cpp=*=cpu*"], stdout=sys.stderr).returncode:
        sys.exit(f"{installer} could not install llama.cpp. Install it another way and put llama-server on PATH.")
    return str(installed)


def model_file() -> Path:
    model = CACHE / f"{MODEL_NAME}-q8_0.gguf"
    if not model.exists():
        print(f"Downloading {HUB_MODEL} and converting it to {model} (first run only).", file=sys.stderr)
        try:
            convert(Path(snapshot_download(HUB_MODEL, allow_patterns=CHECKPOINT_FILES)), model)
        except OSError as error:
            sys.exit(f"Could not prepare {HUB_MODEL}: {error}")
    return model


@contextmanager
def running(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A child process that does not outlive the block."""
    try:
        process = subprocess.Popen(command, **options)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:  # also reached when a second signal cuts the wait short
            process.kill()
            process.wait()


@contextmanager
def serving(program: str, model: Path) -> Iterator[str]:
    """The base URL of a server that has loaded its model."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = [program, "--model", str(model), "--alias", MODEL_NAME, "--ctx-size", str(CONTEXT_TOKENS)]
    command += ["--host", LOOPBACK, "--port", str(port), "--parallel", "1", "--no-webui"]
    with tempfile.TemporaryFile() as log, running(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as server:
        if not becomes_healthy(server, f"http://{LOOPBACK}:{port}/health"):
            log.seek(0)
            sys.exit("llama-server did not start:\n" + log.read()[-2000:].decode(errors="replace"))
        yield f"http://{LOOPBACK}:{port}/v1"


def becomes_healthy(server: subprocess.Popen[bytes], url: str) -> bool:
    deadline = time.monotonic() + START_SECONDS
    with requests.Session() as session:
        session.trust_env = False  # a proxy cannot reach our loopback
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(requests.RequestException):
                if session.get(url, timeout=5).ok:
                    return True
            time.sleep(0.2)
    return False


def main(command: Sequence[str]) -> int:
    if not command or command[0].startswith("-"):
        sys.exit(__doc__)
    # Exiting unwinds the `with` blocks, which stop both children.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(ending, lambda number, _frame: sys.exit(128 + number))
    with serving(server_program(), model_file()) as url:
        settings = {"RADRELAY_LLM_URL": url, "RADRELAY_LLM_MODEL": MODEL_NAME}
        with running(command, env=os.environ | settings) as child:
            status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
