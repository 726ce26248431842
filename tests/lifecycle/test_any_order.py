"""Random histories of reports and merges, whose right end is known from how they were made."""

import os
from itertools import pairwise
from random import Random

import pytest
import sqlalchemy as sa

from radrelay.store import jobs
from radrelay.store.tables import deliveries
from tests.support.messages import adt, diagnostic_report, oru, unique
from tests.support.relay import sizes_in

HISTORIES = int(os.environ.get("TEST_HISTORIES", "6"))
HARD_SEEDS = (107, 138, 198, 201, 222)  # a wrong patient, with merges or with a FHIR version that was overwritten
FHIR_STATUS = {"P": "preliminary", "F": "final", "C": "corrected", "X": "entered-in-error"}


class History:
    def __init__(self, seed, stem, transports):
        self._random, self._stem, self._transports, self._minute = Random(seed), stem, transports, 0
        self.messages, self.expected = [], set()
        self.people = [self._person(name) for name in "pq"]
        for number in range(self._random.randint(1, 3)):
            self._report(f"{stem}A{number}")

    def _now(self):
        self._minute += 1
        return f"{12 + self._minute // 60}{self._minute % 60:02d}"

    def _person(self, name):
        """Their ids, the survivor last. The first may win again in the end, by a reversal or a longer cycle."""
        ids = [f"{self._stem}{name}{number}" for number in range(self._random.randint(1, 3))]
        if len(ids) > 1 and self._random.random() < 0.4:
            ids.append(ids[0])
        for old, new in pairwise(ids):
            self.messages.append(adt(self._random.choice(["A40", "A47"]), new, old, sent=f"20260105{self._now()}"))
        return ids

    def _report(self, accession):
        person, size, added = self._random.choice(self.people), 5, ()
        if self._random.random() < 0.5:
            self._version(person, accession, "P", 4)
        issued = self._version(person, accession, "F", size)
        steps = self._random.choices(["correct", "add", "move", "resend"], k=self._random.randint(0, 3))
        for step in steps:
            other = next(someone for someone in self.people if someone != person)
            if step == "add":
                added = (20,)
                text = "ADDENDUM: There is also a 20 mm right lower lobe nodule."
                issued = self._version(person, accession, "C", text=text, transports=["hl7"])
            elif step == "resend" and len(steps) == 1:  # taken back, and sent for the right patient as it was
                self._version(person, accession, "X")
                self._version(person := other, accession, "F", size, issued=issued)
            else:
                person, size, added = other if step == "move" else person, size + 1, ()
                issued = self._version(person, accession, "C", size)
        if self._random.random() < 0.2:
            self._version(person, accession, "X")
        else:
            self.expected.add((person[-1], accession, size, *added))

    def _version(self, person, accession, status, size=None, text="", issued=None, transports=None):
        patient, sent = self._random.choice(person), self._now()
        text, issued = f"A {size} mm nodule in the left upper lobe." if size else text, issued or sent
        transports = transports or self._random.choice(self._transports)
        if "hl7" in transports:
            self.messages.append(oru(text, patient, accession, status, f"20260105{issued}", sent=f"20260105{sent}"))
        if "fhir" in transports:
            issued_at, updated = (f"2026-01-05T{time[:2]}:{time[2:]}:00Z" for time in (issued, sent))
            changes = {"status": FHIR_STATUS[status], "issued": issued_at, "meta": {"lastUpdated": updated}}
            self.messages.append(diagnostic_report(text, patient, accession, **changes))
        return issued


def resent(message):
    """With other bytes, or the inbox would drop it unread."""
    return message.replace("|1|P|", "|2|P|") if isinstance(message, str) else message | {"language": "en"}


def summary(results):
    lines = [({id_.value for id_ in r.patient.ids}, r.exam.accession, *sizes_in(r)) for r in results]
    return sorted((*values, *rest) for values, *rest in lines)


def play(relay, seed, order, transports):
    stem, random = unique("H"), Random(f"{seed} {order}")
    history = History(seed, stem, transports)
    arriving = [*history.messages, *map(resent, random.sample(history.messages, k=1))]
    random.shuffle(arriving)
    # The EHR has merged its charts, and refuses the old ids. The registry knows of no merges, and drops connections.
    relay.ehr.retired = {id_ for person in history.people for id_ in person if id_ != person[-1]}
    for message in arriving:
        relay.receive(message)
        if random.random() < 0.6:
            relay.registry.loses_answers = random.random() < 0.3
            relay.deliver()
    relay.registry.loses_answers = False
    with relay.database.write() as connection:
        waiting = deliveries.update().where(deliveries.c.state == "waiting")
        connection.execute(waiting.values(jobs.transition(deliveries, "waiting")))
    relay.deliver()

    assert summary(relay.results(stem)) == sorted(history.expected)
    for receiver in (relay.ehr, relay.registry):
        assert summary(receiver.live(stem)) == sorted(history.expected)
        for revisions in receiver.about(stem):
            people = {id_.value[len(stem)] for revision in revisions for id_ in revision.result.patient.ids}
            assert len(people) == 1, "a result must never pass from one person to another under one id"
    assert relay.rows(sa.select(deliveries.c.id).where(deliveries.c.state.in_(["waiting", "parked"]))) == []


@pytest.mark.parametrize("seed", sorted({*range(HISTORIES), *HARD_SEEDS}))
def test_every_order_ends_right_here_and_at_each_destination(relay, seed):
    for order in range(2):
        play(relay, seed, order, [["hl7"], ["fhir"], ["hl7", "fhir"]])


def test_so_it_does_with_no_authorities_set(own_relay):
    for seed in range(HISTORIES // 2):
        play(own_relay, seed, 0, [["hl7"], ["hl7", "fhir"]])
