"""The MLLP listener. It moves messages and leaves their meaning to `receive`."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import structlog

from radrelay.hl7.acks import Ack
from radrelay.hl7.framing import Deframer, frame

log = structlog.get_logger()

_HANDSHAKE_SECONDS = 10


class MllpListener:
    def __init__(
        self,
        receive: Callable[[bytes], Future[Ack]],
        max_message_bytes: int,
        allowed: Sequence[IPv4Network | IPv6Network],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._tls = tls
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

    def admits(self, peer: IPv4Address | IPv6Address) -> bool:
        """Loopback and the allowed networks. With none listed, also whoever can show a client certificate."""
        if not self._allowed and self._tls and self._tls.verify_mode == ssl.CERT_REQUIRED:
            return True
        return peer.is_loopback or any(peer in network for network in self._allowed)

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            if await self._greet(writer):
                self._connections[writer] = reader
                await self._answer(reader, writer)
        except (ConnectionError, ssl.SSLError):
            pass
        except Exception:
            # Mirth drops a message that gets a negative ACK, but resends one that gets none.
            log.exception("mllp message not stored; closing without an ack")
        finally:
            self._connections.pop(writer, None)
            writer.close()

    async def _greet(self, writer: asyncio.StreamWriter) -> bool:
        peer = ip_address(writer.get_extra_info("peername")[0])
        if not self.admits(peer):
            log.warning("mllp peer is not in mllp_allow", peer=str(peer))
            return False
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        # Started here and not by the server, which would drop a failed handshake without a word.
        if self._tls:
            try:
                await writer.start_tls(self._tls, ssl_handshake_timeout=_HANDSHAKE_SECONDS)
            except OSError as error:
                log.warning("mllp tls handshake failed", peer=str(peer), cause=str(error) or "the peer hung up")
                return False
        return True

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        deframer = Deframer(self._max_message_bytes)
        while data := await reader.read(1 << 16):
            for message in deframer.feed(data):
                ack = await asyncio.wrap_future(self._receive(message))
                if ack.wanted:
                    writer.write(frame(ack.content))
                    if ack.second:
                        writer.write(frame(ack.second))
                    await writer.drain()
