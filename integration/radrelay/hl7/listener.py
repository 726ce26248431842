"""The MLLP listener. It moves messages and leaves their meaning to `receive`."""

import asyncio
import contextlib
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from ipaddress import IPv4Network, IPv6Network, ip_address

import structlog

from radrelay.hl7.acks import Ack
from radrelay.hl7.framing import Deframer, frame

log = structlog.get_logger()


class MllpListener:
    def __init__(
        self,
        receive: Callable[[bytes], Future[Ack]],
        max_message_bytes: int,
        allowed: Sequence[IPv4Network | IPv6Network],
    ) -> None:
        """Besides loopback, only peers in `allowed` are heard."""
        self._receive = receive
        self._max_message_bytes = max_message_bytes
        self._allowed = allowed
        self._connections: dict[asyncio.StreamWriter, asyncio.StreamReader] = {}

    async def serve(self, listening: socket.socket, stop: asyncio.Event, drain_seconds: float = 5) -> None:
        """Once `stop` is set, answers what has already been read and returns."""
        server = await asyncio.start_server(self._converse, sock=listening)
        await stop.wait()
        server.close()
        for writer, reader in self._connections.items():
            writer.transport.pause_reading()  # type: ignore[attr-defined]
            reader.feed_eof()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(drain_seconds):
                while self._connections:
                    await asyncio.sleep(0.02)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections[writer] = reader
        try:
            peer = ip_address(writer.get_extra_info("peername")[0])
            if not (peer.is_loopback or any(peer in network for network in self._allowed)):
                log.warning("mllp peer is not in mllp_allow", peer=str(peer))
                return
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            deframer = Deframer(self._max_message_bytes)
            while data := await reader.read(1 << 16):
                for message in deframer.feed(data):
                    ack = await asyncio.wrap_future(self._receive(message))
                    if ack.wanted:
                        writer.write(frame(ack.content))
                        await writer.drain()
        except ConnectionError:
            pass
        except Exception:
            # Mirth drops a message that gets a negative ACK, but resends one that gets none.
            log.exception("mllp message not stored; closing without an ack")
        finally:
            del self._connections[writer]
            writer.close()
