"""Starts the listeners and the worker, and stops them in order."""

import asyncio
import fcntl
import os
import secrets
import signal
import socket
import threading
from ipaddress import IPv4Address, IPv6Address

import structlog
from waitress.server import create_server

from radrelay.core.errors import ConfigurationError
from radrelay.hl7.listener import MllpListener
from radrelay.hl7.tls import listener_context
from radrelay.intake.receiver import Receiver
from radrelay.service.logs import configure_logs
from radrelay.service.supervisor import Supervisor
from radrelay.settings import Settings, reveal
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.web.app import create_app

log = structlog.get_logger()


def serve(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    configure_logs()
    os.umask(0o077)
    certificate = settings.mllp_certificate
    tls = listener_context(certificate, settings.mllp_key, settings.mllp_client_ca) if certificate else None
    http_socket = _bind(settings.http_host, settings.http_port, "http_port")
    mllp_socket = _bind(settings.mllp_host, settings.mllp_port, "mllp_port")
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        # Held until the process ends. A second service would send every result twice.
        fcntl.flock(os.open(settings.data_dir / "serve.lock", os.O_CREAT, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
        token = reveal(settings.api_token) or _generated_token(settings)
    except BlockingIOError as error:
        raise ConfigurationError(f"Another radrelay is serving from {settings.data_dir}.") from error
    except OSError as error:
        raise ConfigurationError(f"data_dir {settings.data_dir} cannot be written: {error.strerror}.") from error
    database = Database(settings)
    database.migrate()
    inbox = InboxWriter(database)
    receiver, supervisor = Receiver(inbox, settings), Supervisor(settings)

    app = create_app(settings, database, receiver, token, lambda: supervisor.worker_is_ready)
    # Waitress spools a body before we see it. Up to this size, our own refusal names the limit.
    spooled = 4 * settings.max_message_bytes
    http = create_server(app, sockets=[http_socket], threads=8, ident="radrelay", max_request_body_size=spooled)
    threading.Thread(target=http.run, name="http", daemon=True).start()
    mllp = MllpListener(receiver.receive_hl7, settings.max_message_bytes, settings.mllp_allow, tls)
    log.info(
        "listening",
        http=f"{settings.http_host}:{settings.http_port}",
        mllp=f"{settings.mllp_host}:{settings.mllp_port}",
        mllp_tls=bool(tls),
        data_dir=str(settings.data_dir),
    )
    try:
        asyncio.run(_run(mllp, mllp_socket, supervisor))
    finally:
        http.task_dispatcher.shutdown()
        inbox.close()
        database.close()
    log.info("stopped")


async def _run(mllp: MllpListener, mllp_socket: socket.socket, supervisor: Supervisor) -> None:
    loop, stop_listening, stop_working = asyncio.get_running_loop(), asyncio.Event(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop_listening.set)
    working = asyncio.create_task(asyncio.to_thread(supervisor.run, stop_working))
    working.add_done_callback(lambda _: stop_listening.set())
    try:
        await mllp.serve(mllp_socket, stop_listening)
    finally:
        stop_working.set()
        await working


def _bind(host: IPv4Address | IPv6Address, port: int, setting: str) -> socket.socket:
    try:
        return socket.create_server((str(host), port), family=socket.AF_INET6 if host.version == 6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise ConfigurationError(f"Cannot listen on {host}:{port}: {cause}. Check {setting}.") from error


def _generated_token(settings: Settings) -> str:
    path = settings.data_dir / "api-token"
    token = path.read_text().strip() if path.exists() else ""
    if not token:
        token = secrets.token_urlsafe(32)
        path.write_text(token + "\n")
    log.info("the API token is in a file", path=str(path))
    return token
