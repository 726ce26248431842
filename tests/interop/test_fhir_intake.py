"""Subscriptions and polling, against HAPI's JPA server and Medplum's router."""

import json
from contextlib import closing

import pytest
import requests

from radrelay.demo.service import free_port
from radrelay.fhir import subscriptions
from radrelay.fhir.client import FhirClient
from radrelay.intake.polling import Poller
from radrelay.settings import Settings
from radrelay.store import polling
from radrelay.store.database import Database
from radrelay.store.tables import inbox
from tests.support.messages import MRN_SYSTEM, diagnostic_report, unique
from tests.support.service import Service

pytestmark = pytest.mark.interop


def create(server, resource):
    kind, content = resource["resourceType"], {key: value for key, value in resource.items() if key != "id"}
    response = requests.post(f"{server}/{kind}", json=content)
    response.raise_for_status()
    return f"{kind}/{response.json()['id']}"


def register(server, mrn):
    return create(server, {"resourceType": "Patient", "identifier": [{"system": MRN_SYSTEM, "value": mrn}]})


def sign(server, size, **changes):
    """A new patient's report. Gives the MRN and the report's reference."""
    mrn = unique("P")
    subject = {"reference": register(server, mrn)}
    report = diagnostic_report(f"A {size} mm nodule in the lingula.", accession=mrn, subject=subject, **changes)
    return mrn, create(server, report)


def subscribe(site, *arguments):
    return [json.loads(line) for line in site.command("subscribe", site.url, "--json", *arguments).splitlines()]


def await_sizes(site, mrn, sizes):
    site.wait_for(lambda: site.nodule_sizes(mrn) == sizes, f"nodules of {sizes}")


def await_polls(site, count=2):
    for _ in range(count):
        before = site.sql("select max(due_at) from poll_cursors")[0][0]
        site.wait_for(lambda before=before: site.sql("select min(due_at) from poll_cursors")[0][0] > before, "a poll")


def await_active(site, client):
    site.wait_for(
        lambda: {s["status"] for s in subscriptions.ours(client, f"{site.url}/events/fhir")} == {"active"}, "activation"
    )


def events_about(site, reference):
    kind, id_ = reference.split("/")
    bodies = (json.loads(body) for (body,) in site.sql("select body from inbox") if body)
    return [
        b
        for b in bodies
        if f'"{reference}/_history' in json.dumps(b) or (b["resourceType"], b.get("id")) == (kind, id_)
    ]


@pytest.fixture(params=["hapi_fhir", "medplum"])
def server(request):
    return request.getfixturevalue(request.param)


def test_registering_changes_only_what_differs(server):
    client = FhirClient(server)
    endpoint, other = (f"http://127.0.0.1:{free_port()}/events/fhir" for _ in range(2))
    narrow, wide = "ImagingStudy?status=unknown", "ServiceRequest?status=unknown"
    try:
        assert dict(subscriptions.register(client, other, [narrow], "t")) == {narrow: "created"}
        assert dict(subscriptions.register(client, endpoint, [narrow, wide], "t")) == {
            narrow: "created",
            wide: "created",
        }
        assert dict(subscriptions.register(client, endpoint, [narrow], "t")) == {narrow: "unchanged", wide: "removed"}
        assert dict(subscriptions.register(client, endpoint, [narrow], "new")) == {narrow: "updated"}
        (held,) = subscriptions.ours(client, endpoint)
        assert held["channel"]["header"] == ["Authorization: Bearer new"]
        assert len(subscriptions.ours(client, other)) == 1
    finally:
        for address in (endpoint, other):
            list(subscriptions.remove(client, subscriptions.ours(client, address)))


def test_polling_alone_serves_a_server_and_catches_up_after_a_stop(server, tmp_path):
    destination = {"name": "ehr", "url": server, "results": ["lesions"]}
    site = Service(tmp_path, fhir_url=server, fhir_poll_seconds=0.5, destinations=[destination])
    before, _ = sign(server, 5)
    with site:
        first, _ = sign(server, 6)
        await_sizes(site, first, [6])
    missed, _ = sign(server, 7)
    with site:
        await_sizes(site, missed, [7])
        site.settle("deliveries")
        await_polls(site)
        site.settle()
        assert site.sql("select state from deliveries") == [("done",)] * 2
        assert site.sql("select count(*) from inbox") == [(4,)]  # two Patients and two reports; no write-back
        assert site.nodule_sizes(before) == []


def test_polling_reads_all_of_hapis_pages(hapi_fhir, tmp_path):
    search = f"ServiceRequest?identifier={(batch := unique('B'))}"
    settings = Settings(data_dir=tmp_path, fhir_url=hapi_fhir, fhir_watch=[search])
    order = {"resourceType": "ServiceRequest", "identifier": [{"value": batch}], "status": "draft", "intent": "order"}
    entry = {"resource": order, "request": {"method": "POST", "url": "ServiceRequest"}}
    with closing(Database(settings)) as database:
        database.migrate()
        poller = Poller(database, settings)
        settings.source_client().transact({"resourceType": "Bundle", "type": "transaction", "entry": [entry] * 230})
        poller.poll_due()
        with database.read() as connection:
            assert [cursor.fault for cursor in polling.all_cursors(connection)] == [None]
            assert len(connection.execute(inbox.select()).all()) == 230


def test_hapi_fires_what_subscribe_registers(hapi_fhir, tmp_path):
    client = FhirClient(hapi_fhir)
    with Service(tmp_path, fhir_url=hapi_fhir, fhir_poll_seconds=3600) as site:
        try:
            assert [line["outcome"] for line in subscribe(site)] == ["created"] * 2
            await_active(site, client)
            assert [line["outcome"] for line in subscribe(site)] == ["unchanged"] * 2
            assert [line["status"] for line in subscribe(site, "--list")] == ["active"] * 4
            held = subscriptions.ours(client, f"{site.url}/events/fhir")
            assert site.environment["RADRELAY_API_TOKEN"] not in json.dumps(held)

            text = b"A 9 mm nodule in the lingula."
            headers = {"Content-Type": "text/plain", "Accept": "application/fhir+json"}
            binary = requests.post(f"{hapi_fhir}/Binary", data=text, headers=headers).headers["Location"]
            mrn, report = sign(hapi_fhir, 1, presentedForm=[{"url": binary}])
            await_sizes(site, mrn, [9])

            site.sql("update poll_cursors set due_at = created_at, fault = 'not yet polled'")
            site.wait_for(lambda: not site.sql("select 1 from poll_cursors where fault is not null"), "a poll")
            assert len(events_about(site, report)) == 1

            client.delete(report)
            await_sizes(site, mrn, [])
        finally:
            assert [line["outcome"] for line in subscribe(site, "--remove")] == ["removed"] * 2
    assert subscriptions.ours(client, f"{site.url}/events/fhir") == []


def test_hapis_hook_with_no_payload_prompts_a_poll(hapi_fhir, tmp_path):
    client = FhirClient(hapi_fhir)
    with Service(tmp_path, fhir_url=hapi_fhir, fhir_poll_seconds=3600, fhir_hook_token="hook") as site:
        channel = {"type": "rest-hook", "endpoint": f"{site.url}/events/fhir", "header": ["Authorization: Bearer hook"]}
        asked = {"resourceType": "Subscription", "status": "requested", "reason": "test", "channel": channel}
        subscription = create(hapi_fhir, asked | {"criteria": "DiagnosticReport?"})
        try:
            site.wait_for(lambda: client.read(subscription)["status"] == "active", "activation")
            site.wait_for(lambda: not site.sql("select 1 from poll_cursors where position is null"), "the first poll")
            await_sizes(site, sign(hapi_fhir, 8)[0], [8])
        finally:
            client.delete(subscription)
