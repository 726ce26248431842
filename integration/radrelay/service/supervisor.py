"""Keeps one worker process running."""

import multiprocessing
import threading
from multiprocessing.connection import Connection

import structlog

from radrelay.core.errors import ConfigurationError
from radrelay.settings import Settings

log = structlog.get_logger()

_RESTART_PAUSE_SECONDS = 1
_STOP_SECONDS = 20


def _work(settings: Settings, supervisor: Connection) -> None:
    from radrelay.service.worker import work  # only the worker pays for onnxruntime and DBOS

    work(settings, supervisor)


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.worker_is_ready = False

    def run(self, stop: threading.Event) -> None:
        """Returns once `stop` is set. Raises ConfigurationError where a restart would not help."""
        while not stop.is_set():
            context = multiprocessing.get_context("spawn")
            news, workers_end = context.Pipe(duplex=False)
            worker = context.Process(target=_work, args=(self._settings, workers_end), name="radrelay-worker")
            worker.start()
            try:
                while (worker.is_alive() or news.poll()) and not stop.wait(0.05):
                    if news.poll():
                        if fault := news.recv():
                            raise ConfigurationError(fault)
                        self.worker_is_ready = True
                        log.info("worker ready", pid=worker.pid)
            finally:
                self.worker_is_ready = False
                worker.terminate()
                worker.join(_STOP_SECONDS)
                worker.kill()
            if not stop.wait(_RESTART_PAUSE_SECONDS):
                log.error("worker died; restarting it", exit_code=worker.exitcode)
