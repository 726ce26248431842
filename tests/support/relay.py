"""The worker's steps on a real database, run one at a time, so that a test chooses their order."""

import json
from contextlib import closing

import sqlalchemy as sa

from radrelay.core.results import Revision
from radrelay.delivery.courier import Courier
from radrelay.settings import Settings
from radrelay.store import jobs, values
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.store.tables import inbox, results
from radrelay.workflows.events import EventReader
from radrelay.workflows.reconcile import Reconciler
from tests.support.messages import AUTHORITIES


class Relay:
    def __init__(self, folder, **settings):
        self.database = Database(Settings(data_dir=folder, database_url=settings.get("database_url")))
        self.database.migrate()
        self._given = {"data_dir": folder, "authorities": AUTHORITIES, "timezone": "UTC"}
        self.configure(**settings)

    def configure(self, **settings):
        self._given |= settings
        self.settings = Settings(**self._given)
        self._reader, self._reconciler = EventReader(self.database, self.settings), Reconciler(self.settings)

    def close(self):
        self.database.close()

    def store(self, message):
        """An HL7 message, a FHIR resource, or a format and a value. Returns its job, which may have ended."""
        if isinstance(message, tuple):
            format_, body = message[0], values.dump(message[1])
        else:
            format_, body = ("hl7", message) if isinstance(message, str) else ("fhir", json.dumps(message))
        with closing(InboxWriter(self.database)) as writer:
            writer.append(format_, body.encode()).result()
        return jobs.Job("event", *self.rows(sa.select(inbox.c.id, inbox.c.run).order_by(inbox.c.id.desc()).limit(1))[0])

    def work(self, job):
        """The state that the job is left in."""
        with self.database.read() as connection:
            row = jobs.load(connection, job)
        outcome = self._reader.gather(job, row)
        with self._reconciler.after(self.database, outcome["fact_ids"]) as connection:
            jobs.finish(connection, job, outcome["state"], outcome["detail"])
        return outcome["state"]

    def receive(self, *messages):
        for message in messages:
            self.store(message)
            self.work_off()

    def work_off(self):
        for row in self.rows(sa.select(inbox.c.id, inbox.c.run).where(inbox.c.state == "waiting")):
            self.work(jobs.Job("event", *row))

    def deliver(self):
        for destination in self.settings.destinations:
            courier = Courier(self.database, destination, self.settings)
            while courier.deliver_next() == 0:
                pass

    def rows(self, query):
        with self.database.read() as connection:
            return connection.execute(sa.text(query) if isinstance(query, str) else query).all()

    def revisions(self, patient):
        """Those filed under keys that hold `patient`, withdrawn ones too."""
        chosen = sa.select(results.c.revision).where(results.c.patient_key.contains(patient))
        return [values.load(Revision, stored) for (stored,) in self.rows(chosen)]

    def results(self, patient):
        return [revision.result for revision in self.revisions(patient) if not revision.withdrawn]

    def sizes(self, patient):
        return sorted(size for result in self.results(patient) for size in sizes_in(result))


def sizes_in(result):
    return [observation.components[0].value.value for observation in result.observations]
