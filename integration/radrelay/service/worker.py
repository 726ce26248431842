"""The worker process: workflows and deliveries. It is apart from the listeners so that its work never delays an ACK."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection

import structlog

from radrelay.core.errors import RadrelayError
from radrelay.delivery.courier import Courier
from radrelay.intake.polling import Poller
from radrelay.service.logs import configure_logs
from radrelay.settings import Settings
from radrelay.store.database import Database
from radrelay.workflows.dispatcher import Dispatcher
from radrelay.workflows.durable import Workflows
from radrelay.workflows.events import EventReader
from radrelay.workflows.reconcile import Reconciler
from radrelay.workflows.studies import StudyReader

log = structlog.get_logger()

_DRAIN_SECONDS = 5


def work(settings: Settings, supervisor: Connection) -> None:
    """Tells the supervisor None once it is running, or why it cannot."""
    configure_logs()
    stop = threading.Event()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the supervisor stops us
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    _background(_die_with_supervisor)
    try:
        database = Database(settings)
        events, studies = EventReader(database, settings), StudyReader(database, settings)
        if settings.device != "cpu":
            studies.images.lineup.open_all()  # a GPU that cannot run the models stops the start
        workflows = Workflows(database, Reconciler(settings), {"event": events.gather, "study": studies.gather})
        couriers = [Courier(database, destination, settings) for destination in settings.destinations]
        poller = Poller(database, settings)
    except RadrelayError as error:
        supervisor.send(str(error))
        return
    workflows.launch()
    dispatchers = [Dispatcher(database, workflows, queue) for queue in workflows.queues]
    threads = [_background(dispatcher.run, stop) for dispatcher in dispatchers]
    threads += [_background(courier.run, stop) for courier in couriers]
    _background(poller.run, stop)  # not waited for, as it can be stopped anywhere
    if settings.image_dir and not settings.image_dir.is_dir():
        log.warning("image_dir is not a folder; studies will wait", path=str(settings.image_dir))
    if studies.source:
        _background(_open_identifier, studies)
    supervisor.send(None)

    stop.wait()
    for thread in threads:
        thread.join(_DRAIN_SECONDS)
    workflows.stop(_DRAIN_SECONDS)
    os._exit(0)  # a step still waiting on a peer would keep the interpreter alive; it resumes at the next start


def _background(target: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _die_with_supervisor() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _open_identifier(studies: StudyReader) -> None:
    """A model is opened by its first image, so that one whose domain a site never sees takes no memory."""
    try:
        studies.images.lineup.identifier()
    except RadrelayError as error:
        log.warning("image models are not loaded; studies will wait", reason=str(error))
    else:
        log.info("image models loaded")
