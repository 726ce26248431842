"""The kinds of failure, told apart by what should happen next.

Messages are stored with the event and shown to operators. They are never logged, as they may name a patient.
"""

import traceback


class RadrelayError(Exception):
    """A failure whose message tells an operator what to do."""


class ConfigurationError(RadrelayError):
    """A setting, a mapping or a model pack is wrong."""


class MalformedInputError(RadrelayError):
    """The input can never be read, however often it is sent."""


class TemporaryError(RadrelayError):
    """A peer is down or busy; the same call may succeed later."""


class RefusedError(RadrelayError):
    """Trying again will not help until a person has changed something."""


def trace(error: BaseException) -> str:
    """Where it was raised, which is all of an error that is fit for a log."""
    return " > ".join(f"{frame.name}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)[-6:])
