import hmac
import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from flask import request

from radrelay.core.events import Deletion, ReportEvent
from radrelay.fhir.events import FhirTranslator, load_resource
from radrelay.fhir.vocabulary import RESULT_SYSTEM
from radrelay.intake.hook_token import ensure_hook_token
from radrelay.intake.polling import Poller
from radrelay.intake.receiver import Receiver
from radrelay.settings import Settings
from radrelay.store import polling
from radrelay.store.database import Database
from radrelay.store.inbox import InboxWriter
from radrelay.store.tables import inbox
from radrelay.web.app import create_app
from tests.support.messages import diagnostic_report, oru

MINUTE = timedelta(minutes=1)


class Site:
    """The listener and the poller, with no worker."""

    def __init__(self, settings, database, writer):
        self.settings, self.database, self.read_up_to = settings, database, 0
        self.http = create_app(settings, database, Receiver(writer, settings), "api", lambda: True).test_client()
        self.token = ensure_hook_token(settings)
        self.as_hook = {"Authorization": f"Bearer {self.token}"}

    def poll(self):
        """As after a restart. Gives the accessions of what is new in the inbox."""
        self.poller = Poller(self.database, self.settings)
        self.poller.poll_due()
        return self.accessions()

    def accessions(self):
        return sorted(event.exam.accession for event in self.events() if isinstance(event, ReportEvent))

    def events(self):
        with self.database.read() as connection:
            rows = connection.execute(sa.select(inbox).where(inbox.c.id > self.read_up_to)).all()
        self.read_up_to += len(rows)
        translator = FhirTranslator(self.settings.mappings, UTC, self.settings.source_client())
        return [event for row in rows for event in translator.events(load_resource(row.body), row.created_at)]

    def cursor(self):
        with self.database.read() as connection:
            return polling.all_cursors(connection)[0]

    def signed(self, body):
        return {"X-Signature": hmac.new(self.token.encode(), body, "sha256").hexdigest()}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    with closing(Database(Settings(data_dir=tmp_path_factory.mktemp("data"), database_url=None))) as database:
        database.migrate()
        yield database


@pytest.fixture
def site(ehr, database, tmp_path):
    with database.write() as connection:
        for table in (inbox, polling.cursors, polling.versions):
            connection.execute(table.delete())
    with closing(InboxWriter(database)) as writer:
        yield Site(Settings(data_dir=tmp_path, fhir_url=ehr.url, fhir_watch=["DiagnosticReport"]), database, writer)


def report(ehr, accession, at=None, **changes):
    return ehr.put(diagnostic_report(accession=accession, **changes), at)


@pytest.mark.parametrize("skew", [0, -180, 180])
def test_polling_starts_from_now_by_the_servers_clock(site, ehr, skew):
    ehr.skew = skew * MINUTE
    report(ehr, "old", ehr.now() - MINUTE)
    assert site.poll() == []
    report(ehr, "new")
    assert [site.poll(), site.poll()] == [["new"], []]
    report(ehr, "new", status="corrected")
    assert site.poll() == ["new"]


def test_what_was_written_while_either_side_was_down_is_caught(site, ehr):
    ehr.intercept = lambda: ("", 502)
    assert site.poll() == []
    assert "502" in site.cursor().fault
    with site.database.write() as connection:
        polling.update(connection, site.cursor(), created_at=datetime.now(UTC) - 30 * MINUTE)
    report(ehr, "before", ehr.now() - 31 * MINUTE)
    report(ehr, "unreachable", ehr.now() - 29 * MINUTE)
    ehr.intercept = lambda: None
    assert (site.poll(), site.cursor().fault) == (["unreachable"], None)

    report(ehr, "stopped")
    ehr.skew = timedelta(days=30)
    assert site.poll() == ["stopped"]


def test_equal_timestamps_across_pages_and_polls(site, ehr):
    site.poll()
    ehr.page_size, moment = 2, ehr.now()
    for accession in "abcde":
        report(ehr, accession, moment)
    assert site.poll() == list("abcde")
    report(ehr, "f", moment)
    assert site.poll() == ["f"]


def test_a_late_commit_is_caught(site, ehr):
    site.poll()
    ehr.skew = 20 * MINUTE
    report(ehr, "quick")
    assert site.poll() == ["quick"]
    report(ehr, "slow", ehr.now() - 4 * MINUTE)
    assert site.poll() == ["slow"]


def test_neither_a_gateways_clock_nor_a_future_stamp_moves_the_cursor_past_a_report(site, ehr):
    site.poll()
    ehr.date_skew = 30 * MINUTE
    site.poll()
    report(ehr, "a")
    assert site.poll() == ["a"]
    ehr.date_skew = timedelta()
    report(ehr, "future", ehr.now() + timedelta(days=365))
    site.poll()
    report(ehr, "b")
    assert site.poll() == ["b"]


def backlog(site, ehr):
    site.poll()
    for number, accession in enumerate("abcde"):
        report(ehr, accession, ehr.now() + number * 10 * MINUTE)
    ehr.page_size, ehr.skew = 2, timedelta(days=1)


def test_stopping_between_pages_loses_nothing(site, ehr):
    backlog(site, ehr)
    ehr.intercept = lambda: ("", 500) if "offset" in request.args else None
    assert site.poll() == list("ab")
    ehr.intercept = lambda: None
    assert site.poll() == list("cde")


def test_a_match_that_shifts_onto_a_page_already_read_is_not_lost(site, ehr):
    backlog(site, ehr)

    def delete_the_first():
        if "offset" in request.args:
            ehr.resources.pop("DiagnosticReport/report-a", None)

    ehr.intercept = delete_the_first
    assert site.poll() == list("bcde")


def test_a_page_that_is_too_large_is_asked_for_in_pieces(site, ehr):
    site.settings = site.settings.model_copy(update={"max_message_bytes": 2000})
    site.poll()
    for accession in "abcde":
        report(ehr, accession)
    assert site.poll() == list("abcde")


def test_a_server_that_ignores_the_date_does_not_flood_us_with_its_archive(site, ehr):
    site.poll()
    old = report(ehr, "old", ehr.now() - timedelta(days=400))
    ehr.intercept = lambda: {"resourceType": "Bundle", "entry": [{"resource": old}]}
    assert site.poll() == []
    assert "ignores _lastUpdated" in site.cursor().fault


def test_our_write_backs_and_what_a_hook_brought_are_not_fetched(site, ehr):
    site.poll()
    report(ehr, "ours", identifier=[{"system": RESULT_SYSTEM, "value": "1"}])
    site.http.put("/events/fhir/DiagnosticReport/report-a", json=report(ehr, "a"), headers=site.as_hook)
    assert site.accessions() == ["a"]
    Poller(site.database, site.settings).poll_due()
    assert site.events() == []


def test_a_report_deleted_before_it_is_read_is_a_deletion(site, ehr):
    site.poll()
    report(ehr, "a")
    Poller(site.database, site.settings).poll_due()
    ehr.resources.clear()
    ehr.deleted.add("DiagnosticReport/report-a")
    assert [type(event) for event in site.events()] == [Deletion]


def notification(status):
    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": status}]})


HOOKS = {
    "HAPI with no payload": ("", ["a"]),
    "an empty notification": (
        notification({"resourceType": "SubscriptionStatus", "type": "event-notification"}),
        ["a"],
    ),
    "an empty backport": (
        notification(
            {"resourceType": "Parameters", "parameter": [{"name": "type", "valueCode": "event-notification"}]}
        ),
        ["a"],
    ),
    "a heartbeat": (notification({"resourceType": "SubscriptionStatus", "type": "heartbeat"}), []),
}


@pytest.mark.parametrize(("body", "found"), HOOKS.values(), ids=HOOKS)
def test_a_hook_that_names_nothing_prompts_a_poll(site, ehr, body, found):
    site.poll()
    report(ehr, "a")
    response = site.http.post("/events/fhir", data=body, headers=site.as_hook)
    assert (response.status_code, response.json["resourceType"]) == (200, "OperationOutcome")
    site.poller.poll_due()
    assert site.accessions() == found


def test_the_hook_token_opens_only_the_hooks(site):
    assert site.http.delete("/events/fhir/DiagnosticReport/1", headers=site.as_hook).status_code == 200
    assert site.http.get("/fhir/Observation", headers=site.as_hook).status_code == 401
    body = oru().encode()
    assert site.http.post("/hl7", data=body, headers=site.as_hook | site.signed(body)).status_code == 401


def test_medplums_signature_is_over_the_raw_bytes(site):
    body = json.dumps(diagnostic_report(conclusion="Größe 8 mm"), indent=3, ensure_ascii=False).encode()
    respelled = json.dumps(json.loads(body)).encode()
    assert site.http.post("/events/fhir", data=respelled, headers=site.signed(body)).status_code == 401
    assert site.http.post("/events/fhir", data=body, headers=site.signed(body)).status_code == 200
    assert site.accessions() == ["A1"]


def test_a_deletion_by_medplum_needs_its_own_signature(site):
    deletes, resource = {"X-Medplum-Deleted-Resource": "DiagnosticReport/1"}, json.dumps(diagnostic_report()).encode()
    for headers in ({}, {"X-Signature": ""}, {"X-Signature": "é"}, site.signed(resource)):
        assert site.http.post("/events/fhir", data=b"{}", headers=deletes | headers).status_code == 401
    assert (
        site.http.delete("/events/fhir/DiagnosticReport/1", data=resource, headers=site.signed(resource)).status_code
        == 401
    )
    site.http.post("/events/fhir", data=resource, headers=deletes | site.signed(resource))
    assert [type(event) for event in site.events()] == [ReportEvent]

    site.http.post("/events/fhir", data=b"{}", headers=deletes | site.signed(b"{}"))
    # Older servers sign the resource, which they do not send; they send the Subscription's header too.
    site.http.post("/events/fhir", data=b"{}", headers=deletes | site.signed(resource) | site.as_hook)
    assert [event.reference for event in site.events()] == ["DiagnosticReport/1"] * 2
