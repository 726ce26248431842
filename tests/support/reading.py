"""HL7 v2 text as the events that the shipped mappings make of it."""

from datetime import UTC

from radrelay.core.mappings import Mappings
from radrelay.hl7.events import Hl7Translator

events_of = Hl7Translator(Mappings(), UTC).events


def event_of(message):
    (event,) = events_of(message)
    return event
