"""A real `radrelay serve` process in a folder of its own, and a client for it."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import requests
from hl7.client import MLLPClient

from radrelay.connections import direct_session
from radrelay.core.errors import RadrelayError

T = TypeVar("T")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class ScratchService:
    """It inherits none of the site's settings, so it can reach neither the site's database nor its destinations."""

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        self.folder, self.log = folder, folder / "service.log"
        own = {"http_port": free_port(), "mllp_port": free_port(), "api_token": secrets.token_urlsafe()}
        chosen: dict[str, Any] = {"data_dir": folder / "data", **own, **settings}
        self.mllp_port: int = chosen["mllp_port"]
        self.url = f"http://127.0.0.1:{chosen['http_port']}"
        self.http = direct_session(chosen["api_token"])
        self.environment = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("RADRELAY_")
        }
        for name, value in chosen.items():
            if value is not None:
                self.environment[f"RADRELAY_{name.upper()}"] = (
                    json.dumps(value) if isinstance(value, list | dict) else str(value)
                )

    def __enter__(self) -> Self:
        with self.log.open("ab") as log:
            command = [sys.executable, "-m", "radrelay", "serve"]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        try:
            self.wait_for(self.is_ready, "the service to start")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def is_ready(self) -> bool:
        try:
            return self.http.get(f"{self.url}/ready", timeout=5).ok
        except requests.RequestException:
            return False

    def wait_for(self, attempt: Callable[[], T], what: str, seconds: float = 60) -> T:
        """The first true value that `attempt` gives."""
        deadline = time.monotonic() + seconds
        while not (value := attempt()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RadrelayError(
                    f"Gave up waiting for {what}. The service's log ends:\n{self.log.read_text()[-3000:]}"
                )
            time.sleep(0.05)
        return value

    def send_mllp(self, message: str | bytes) -> str:
        """The acknowledgement."""
        with MLLPClient("127.0.0.1", self.mllp_port) as client:
            return str(client.send_message(message).strip(b"\x0b\x1c\r").decode())

    def send_fhir(self, resource: Mapping[str, Any]) -> None:
        self.http.post(f"{self.url}/events/fhir", json=resource, timeout=30).raise_for_status()

    def search(self, resource_type: str, parameters: Mapping[str, str]) -> list[dict[str, Any]]:
        response = self.http.get(f"{self.url}/fhir/{resource_type}", params=parameters, timeout=30)
        response.raise_for_status()
        return [entry["resource"] for entry in response.json().get("entry", [])]
