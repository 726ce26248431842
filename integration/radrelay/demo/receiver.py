"""A stand-in for the EHR's inbound interface: python-hl7's own MLLP server, which accepts and keeps each message."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hl7.mllp import start_hl7_server


@dataclass(slots=True)
class Received:
    port: int
    messages: list[str] = field(default_factory=list)


@contextlib.contextmanager
def mllp_receiver(port: int = 0) -> Iterator[Received]:
    received = Received(port)

    async def converse(reader: Any, writer: Any) -> None:
        with contextlib.closing(writer), contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                message = await reader.readmessage()
                received.messages.append(str(message))
                writer.writemessage(message.create_ack())
                await writer.drain()

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start_hl7_server(converse, "127.0.0.1", port, encoding="utf-8", limit=1 << 24))
    received.port = server.sockets[0].getsockname()[1]
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield received
    finally:
        loop.call_soon_threadsafe(server.close)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
