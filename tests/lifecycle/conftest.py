from collections import defaultdict
from contextlib import closing
from functools import partial

import pytest

from radrelay.core.errors import RefusedError, TemporaryError
from radrelay.delivery import courier
from tests.support.messages import unique
from tests.support.relay import Relay
from tests.support.service import mllp_destination


class Receiver:
    """A model of a destination: it files each result by its id, as an EHR does by the filler number."""

    def __init__(self):
        self.received = defaultdict(list)
        self.retired = set()
        """Patient ids that it refuses, having merged them away."""
        self.loses_answers = False

    def prepare(self, revision):
        return partial(self._file, revision)

    def _file(self, revision):
        if self.retired & {id_.value for id_ in revision.result.patient.ids}:
            raise RefusedError("Unknown patient.")
        self.received[revision.result.id].append(revision)
        if self.loses_answers:
            raise TemporaryError("No answer came.")

    def about(self, patient):
        """Each result's revisions as they came, where any of them named an id that holds `patient`."""
        return [
            revisions
            for revisions in self.received.values()
            if any(patient in id_.value for revision in revisions for id_ in revision.result.patient.ids)
        ]

    def live(self, patient):
        return [revisions[-1].result for revisions in self.about(patient) if not revisions[-1].withdrawn]


def _relay(folder, **settings):
    receivers = {"ehr": Receiver(), "registry": Receiver()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(courier, "transport_for", lambda destination, _: receivers[destination.name])
        destinations = [mllp_destination(name, 1) for name in receivers]
        with closing(Relay(folder, destinations=destinations, **settings)) as relay:
            relay.ehr, relay.registry = receivers.values()
            yield relay


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    yield from _relay(tmp_path_factory.mktemp("relay"))


@pytest.fixture
def own_relay(tmp_path):
    """With no authorities in its settings."""
    yield from _relay(tmp_path, authorities=[])


@pytest.fixture
def ids():
    """Three patient ids and an accession number that no other test has."""
    stem = unique("L")
    return f"{stem}a", f"{stem}b", f"{stem}c", f"A{stem}"
