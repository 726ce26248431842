"""Waits for an announced study's images, then reads them into a fact."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from radrelay.core.errors import ConfigurationError, RefusedError
from radrelay.core.events import StudyEvent
from radrelay.core.facts import StudyFact
from radrelay.core.merges import keys_of
from radrelay.core.readings import Instance
from radrelay.core.times import zoned
from radrelay.imaging.sources import ImageSource
from radrelay.reporting.drafting import Drafter
from radrelay.settings import Settings
from radrelay.store import facts, studies, values
from radrelay.store.database import Database
from radrelay.store.jobs import Job
from radrelay.workflows.corpus import similar_reports
from radrelay.workflows.outcome import Outcome, outcome

_SHORTEST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1, 900
_LATE_IMAGE_SECONDS = 3600


class StudyReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._authorities = settings.authority_map
        self._drafter = Drafter(settings.mappings, settings.chat_client(), settings.prob2text)
        self._examples = similar_reports(database, settings.mappings)
        self.images = settings.image_reader()
        self.source = settings.image_source()

    def gather(self, job: Job, watch: sa.RowMapping) -> Outcome:
        if self.source is None:
            raise ConfigurationError("Neither image_dir nor dicomweb_url is set.")
        event = values.load(StudyEvent, watch["event"])
        instances = self.source.find(study_uid=event.exam.study_uid, accession=event.exam.accession)
        self._check_patient(event, instances)
        unchanged_for = self._seconds_unchanged(job, watch, instances)
        # Checks thin out as time passes.
        wait = min(max(unchanged_for / 2, _SHORTEST_WAIT_SECONDS), _LONGEST_WAIT_SECONDS)
        if not instances:
            if unchanged_for >= self._settings.study_wait_seconds:
                raise RefusedError("The archive has no images of this study.")
            return outcome([], "waiting", "No images have arrived yet.", wait)

        until_quiet = self._settings.study_quiet_seconds - unchanged_for
        all_there = event.announced_instances and len(instances) >= event.announced_instances
        still_arriving = outcome([], "waiting", "Images may still be arriving.", min(wait, until_quiet))
        if until_quiet > 0 and not all_there:
            return still_arriving
        by_study = defaultdict(list)
        for instance in instances:
            by_study[instance.study_uid].append(instance)
        read = [
            self._read(self.source, event, study, watch["inbox_id"], until_quiet <= 0) for study in by_study.values()
        ]
        fact_ids = list(filter(None, read))
        if not fact_ids:
            return still_arriving
        if unchanged_for >= _LATE_IMAGE_SECONDS:
            return outcome(fact_ids, "done")
        wait = max(2 * wait, self._settings.study_quiet_seconds)
        return outcome(fact_ids, "waiting", "Read. Watching for late images.", wait)

    def _check_patient(self, event: StudyEvent, instances: Sequence[Instance]) -> None:
        """The header, or the event, may still have an id that was since merged away."""
        if not instances:
            return
        with self._database.read() as connection:
            register = facts.of_patients(connection, keys_of(event, self._authorities), self._authorities).register
        known_as = register.known_as(event)
        if not any(patient.ids for patient in known_as):
            raise RefusedError(
                "The event names its patient by a FHIR id alone, which no DICOM header can confirm. "
                "Send subject.identifier, or set fhir_url so that we can look the Patient up."
            )
        for patient_id, issuer in {(instance.patient_id, instance.issuer) for instance in instances}:
            if not any(self._authorities.agrees(patient, patient_id, issuer) for patient in known_as):
                named = ", ".join(f"{id_.value} of {id_.authority}" for id_ in event.patient.ids)
                raise RefusedError(
                    f"The event names patient {named}, but a DICOM header names {patient_id or 'nobody'} of "
                    f"{issuer or 'no issuer'}. If only the issuer's name differs, add it to the authorities."
                )

    def _seconds_unchanged(self, job: Job, watch: sa.RowMapping, instances: Sequence[Instance]) -> float:
        now, seen = datetime.now(UTC), _digest_of(instances)
        if seen == watch["seen"]:
            return float((now - watch["seen_since"]).total_seconds())
        with self._database.write() as connection:
            studies.note_seen(connection, job, seen, now)
        return 0

    def _read(
        self, source: ImageSource, event: StudyEvent, instances: Sequence[Instance], inbox_id: int, quiet: bool
    ) -> int | None:
        """The fact's id. None where an image is unreadable and may yet be only half written."""
        digest = values.digest(values.dump(event), _digest_of(instances))
        with self._database.read() as connection:
            if fact_id := facts.find(connection, [digest]).get(digest):
                return fact_id
            known = facts.of_patients(connection, keys_of(event, self._authorities), self._authorities).facts
        readings = self.images.read_study(source, instances, event.patient.birth_date)
        if not quiet and any(reading.failed for reading in readings):
            return None
        # An LLM may word it differently the second time, and a repeated announcement must change nothing.
        drafts = (fact.draft for fact in known if isinstance(fact, StudyFact) and fact.readings == readings)
        draft = next(drafts, None) or self._drafter.draft(readings, self._examples)
        acquired = filter(None, (zoned(instance.acquired_at, self._settings.timezone) for instance in instances))
        exam = replace(
            event.exam,
            study_uid=instances[0].study_uid,
            accession=event.exam.accession or instances[0].accession or None,
            performed_at=event.exam.performed_at or min(acquired, default=None),
        )
        fact = StudyFact(replace(event, exam=exam), len(instances), readings, draft)
        with self._database.write() as connection:
            return facts.add(connection, {digest: fact}, inbox_id, self._authorities)[0]


def _digest_of(instances: Sequence[Instance]) -> str:
    return values.digest(*sorted(f"{instance.sop_uid} {instance.size_bytes}" for instance in instances))
