"""Keeps away from a server for as long as its `Retry-After` asks."""

import math
import time

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from radrelay.core.errors import TemporaryError

_SLEPT_THROUGH_SECONDS = 3
_LONGEST_SECONDS = 3600


class Pacer:
    def __init__(self, peer: str) -> None:
        self._peer = peer
        self._quiet_until = -math.inf

    def note(self, response: requests.Response) -> None:
        if asks_to_wait(response):
            try:
                seconds = Retry().parse_retry_after(response.headers["Retry-After"])
            except InvalidHeader:
                seconds = 1
            self._quiet_until = time.monotonic() + min(seconds, _LONGEST_SECONDS)

    def wait(self) -> None:
        """A long wait is left to the caller's queue, so that it holds no thread."""
        seconds = self._quiet_until - time.monotonic()
        if seconds > _SLEPT_THROUGH_SECONDS:
            raise TemporaryError(f"{self._peer} asked us to wait (Retry-After), for {seconds:.0f} more seconds.")
        time.sleep(max(seconds, 0))


def asks_to_wait(response: requests.Response) -> bool:
    return response.status_code in (429, 503) and "Retry-After" in response.headers
