"""Asks the source server what has changed, for the hooks that were lost or that it cannot send."""

import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import structlog

from radrelay.core.errors import MalformedInputError, RadrelayError
from radrelay.fhir import incoming
from radrelay.fhir.changes import Change, changes_carried, changes_since, server_time
from radrelay.fhir.client import FhirClient
from radrelay.fhir.events import load_resource
from radrelay.settings import Settings
from radrelay.store import polling
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.store.polling import Cursor

log = structlog.get_logger()

_TICK_SECONDS = 0.5
_LONGEST_PAUSE_AFTER_A_FAULT = timedelta(minutes=1)
# A gateway's Date may be ahead of the clock that stamps resources, so a quiet search follows it only at this distance.
_TRUST_IN_THE_DATE_HEADER = timedelta(hours=1)


class Poller:
    """A cursor moves only after a whole pass, so stopping at any point loses nothing."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._client = settings.source_client() if settings.polls else None
        self._interval = timedelta(seconds=settings.fhir_poll_seconds)
        self._overlap = timedelta(seconds=settings.fhir_poll_overlap_seconds)
        with database.write() as connection:
            polling.watch(
                connection, self._client.url if self._client else "", settings.watched if self._client else ()
            )

    def run(self, stop: threading.Event) -> None:
        while self._client and not stop.wait(_TICK_SECONDS):
            try:
                self.poll_due()
            except Exception:
                log.exception("polling failed")

    def poll_due(self) -> None:
        with self._database.read() as connection:
            cursors = polling.all_cursors(connection)
        for cursor in cursors:
            if self._client and cursor.due_at <= datetime.now(UTC):
                self._poll(self._client, cursor)

    def _poll(self, client: FhirClient, cursor: Cursor) -> None:
        # Set first, so that a prompt which comes during the pass asks for another.
        self._update(cursor, due_at=datetime.now(UTC) + self._interval)
        try:
            start = cursor.start or self._begin(client, cursor)
            position, reached = cursor.position or start, None
            with closing(InboxWriter(self._database)) as inbox:
                while reached is None:
                    reached = self._pass(client, inbox, cursor.criteria, start, position)
        except RadrelayError as error:
            pause = min(self._interval, _LONGEST_PAUSE_AFTER_A_FAULT)
            self._update(cursor, due_at=datetime.now(UTC) + pause, fault=str(error))
            if cursor.fault is None:
                log.warning(
                    "polling failed; `radrelay subscribe --list` gives the cause",
                    search=cursor.criteria.partition("?")[0],
                    error=type(error).__name__,
                )
        else:
            self._update(cursor, position=reached, fault=None)

    def _begin(self, client: FhirClient, cursor: Cursor) -> datetime:
        """The server may have been down since the cursor was made, and what it wrote meanwhile counts."""
        start = server_time(client, cursor.criteria) - (datetime.now(UTC) - cursor.created_at)
        self._update(cursor, start=start)
        return start

    def _pass(
        self, client: FhirClient, inbox: InboxWriter, criteria: str, start: datetime, position: datetime
    ) -> datetime | None:
        """The next position, or None where the pass must be made again first."""
        newest, times, earliest_new = position, [], []
        for changes, answered_at in changes_since(client, criteria, max(start, position - self._overlap)):
            times.append(answered_at)
            newest = max([newest, *(change.updated_at for change in changes)])
            if new := self._store(inbox, changes):
                earliest_new.append(min(change.updated_at for change in new))
        reached = min(max(newest, times[0] - _TRUST_IN_THE_DATE_HEADER), times[0])
        # A change between two pages can shift a match onto the page already read, and no later pass would look there.
        may_have_skipped = len(times) > 1 and any(moment < reached - self._overlap for moment in earliest_new)
        return None if may_have_skipped else reached

    def _store(self, inbox: InboxWriter, changes: list[Change]) -> list[Change]:
        with self._database.read() as connection:
            known = polling.known(connection, [change.version for change in changes])
        new = [change for change in changes if change.version not in known]
        for stored in [inbox.append("fhir", change.as_notification()) for change in new]:
            stored.result()
        _note(self._database, new)
        return new

    def _update(self, cursor: Cursor, **values: datetime | str | None) -> None:
        with self._database.write() as connection:
            polling.update(connection, cursor, **values)


class HookNotes:
    """What the rest-hooks tell the poller, which runs in another process."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._polls = settings.polls

    def something_changed(self) -> None:
        if not self._polls:
            raise MalformedInputError(
                "A hook with no payload needs polling. Set fhir_url, and fhir_poll_seconds above 0."
            )
        with self._database.write() as connection:
            polling.prompt(connection)

    def stored(self, raw: bytes) -> None:
        if not self._polls:
            return
        resource = load_resource(raw)
        _note(self._database, changes_carried(resource))
        is_bundle = resource["resourceType"] == "Bundle"
        notification = incoming.parse(incoming.Bundle, resource).notification if is_bundle else None
        if notification and notification.is_empty:
            self.something_changed()


def _note(database: Database, changes: list[Change]) -> None:
    if changes:
        with database.write() as connection:
            polling.note(connection, [change.version for change in changes])
