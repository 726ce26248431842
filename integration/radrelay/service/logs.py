"""Logs that hold no patient data."""

import logging
import sys
import threading

import structlog
from structlog.typing import EventDict

from radrelay.core.errors import trace


def configure_logs() -> None:
    """Our own lines carry ids only. Of a library's lines and of exceptions we keep the place, not the message."""
    stamp: list[structlog.typing.Processor] = [structlog.stdlib.add_log_level, structlog.processors.TimeStamper("iso")]
    structlog.configure(
        processors=[*stamp, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*stamp, _place_instead_of_message],
            processors=[
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                _frames_instead_of_exception,
                structlog.processors.LogfmtRenderer(key_order=("timestamp", "level", "event")),
            ],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("radrelay").setLevel(logging.INFO)
    logging.getLogger("dbos").addHandler(handler)  # or it adds one of its own
    logging.captureWarnings(True)
    threading.excepthook = lambda failure: structlog.get_logger().error("thread failed", exc_info=failure.exc_value)


def _place_instead_of_message(_logger: object, _method: str, event: EventDict) -> EventDict:
    record = event["_record"]
    return {**event, "event": f"error in {record.name}", "at": f"{record.filename}:{record.lineno}"}


def _frames_instead_of_exception(_logger: object, _method: str, event: EventDict) -> EventDict:
    given = event.pop("exc_info", None)
    error = sys.exception() if given is True else given[1] if isinstance(given, tuple) else given
    if error:
        event["error"] = type(error).__name__
        event["trace"] = trace(error)
    return event
