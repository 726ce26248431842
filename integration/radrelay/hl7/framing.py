"""MLLP framing, apart from any socket: 0B, the message, 1C 0D."""

from collections.abc import Iterator

_START, _END = b"\x0b", b"\x1c\r"


def frame(message: bytes) -> bytes:
    return _START + message + _END


class Deframer:
    """Finds messages in reads that may split or join frames.

    A message longer than `limit` comes out cut short but still over the limit, so that it can be refused by name.
    """

    def __init__(self, limit: int) -> None:
        self._kept_bytes = limit + 1024
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[bytes]:
        search_from = max(len(self._buffer) - 1, 0)
        self._buffer += data
        while (end := self._buffer.find(_END, search_from)) >= 0:
            # A frame that its sender gave up on ends where the next begins. A lone 0B is Word's line break.
            start = max(self._buffer.rfind(_START + b"MSH", 0, end), self._buffer.find(_START, 0, min(end, 8)))
            message = bytes(self._buffer[start + 1 : end])
            del self._buffer[: end + len(_END)]
            search_from = 0
            yield message
        del self._buffer[self._kept_bytes : -1]  # the last byte may be half of the end marker
