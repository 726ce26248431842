"""The blueprint in an app of someone else's, over a socket, with `radrelay serve` beside it."""

import os
import stat
import threading
from types import SimpleNamespace

import pytest
import requests
from fhirpy import SyncFHIRClient
from fhirpy.base.exceptions import OperationOutcome
from flask import Flask, abort
from structlog.testing import capture_logs
from waitress.server import create_server

from radrelay.core.errors import ConfigurationError
from radrelay.settings import Settings
from radrelay.store import resources
from radrelay.web.embedded import create_blueprint
from tests.support.messages import AUTHORITIES, MRN_SYSTEM, NODULE, diagnostic_report, oru
from tests.support.service import Service, size_mm
from tests.web.harness import BEARER, LONG_AXIS, TOKEN, Api, next_url, observation


def host_app(settings):
    app = Flask("host")
    app.config["MAX_CONTENT_LENGTH"] = 10
    app.add_url_rule("/", "home", lambda: "the host's page")
    app.add_url_rule("/refused", "refused", lambda: abort(400))
    for status in (400, 404, 500):
        app.register_error_handler(status, lambda error: ("the host's error", error.code))
    app.register_blueprint(create_blueprint(settings), url_prefix="/apps/radiology", name="imaging")
    return app


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    settings = Settings(data_dir=folder / "data", api_token=TOKEN, authorities=AUTHORITIES, timezone="UTC")
    server = create_server(host_app(settings), host="127.0.0.1", port=0, url_prefix="/portal")
    threading.Thread(target=server.run, daemon=True).start()
    root = f"http://127.0.0.1:{server.effective_port}/portal"
    url = f"{root}/apps/radiology"
    for number in range(3):
        assert "MSA|AA" in requests.post(f"{url}/hl7", oru(accession=f"A{number}"), headers=BEARER).text
    requests.post(f"{url}/events/fhir", json=diagnostic_report(patient="200", accession="B1"), headers=BEARER)
    with Service(folder) as workers:
        workers.settle()
    yield SimpleNamespace(root=root, url=url, fhir=SyncFHIRClient(f"{url}/fhir", BEARER["Authorization"]))
    server.task_dispatcher.shutdown()
    server.trigger.pull_trigger(server.close)


def test_a_real_client_searches_and_pages_behind_the_prefix(host):
    nodules = host.fhir.resources("Observation").search(code=NODULE, patient__identifier=f"{MRN_SYSTEM}|100")
    assert [size_mm(item) for item in nodules.limit(4).fetch_all()].count(8) == 3
    assert len({item.id for item in nodules.sort("-date").limit(1).fetch_all()}) == nodules.count() == 6
    large = nodules.search(**{"component-code-value-quantity": f"{LONG_AXIS}$ge8||mm"}, date__ge="2026-01")
    bundle = large.include("Observation", "device").revinclude("Provenance", "target").fetch_raw()
    assert sorted(entry.resource.resourceType for entry in bundle.entry) == [
        *("Device", *["Observation"] * 3, *["Provenance"] * 3)
    ]
    assert large.first().device.to_resource().deviceName
    newest = host.fhir.execute("Observation/$lastn", "get", params={"patient.identifier": "200", "code": NODULE})
    assert newest["total"] == 2
    with pytest.raises(OperationOutcome, match="colour"):
        nodules.search(colour="red").fetch()


@pytest.mark.parametrize(
    ("accession", "body"),
    [("A0", {"data": oru(accession="A0")}), ("B1", {"json": diagnostic_report(patient="200", accession="B1")})],
)
def test_extract_gives_the_observations_that_the_service_stored(host, accession, body):
    def timeless(bundle):
        found = [entry["resource"] for entry in bundle["entry"] if entry["resource"]["resourceType"] == "Observation"]
        return [item | {"issued": None, "meta": item["meta"] | {"lastUpdated": None}} for item in found]

    stored = requests.get(f"{host.url}/fhir/Observation?based-on:identifier={accession}", headers=BEARER).json()
    extracted = requests.post(f"{host.url}/fhir/$extract", headers=BEARER, **body).json()
    assert timeless(extracted) == timeless(stored) != []


def test_an_export_s_links_keep_the_prefix(host):
    status = requests.get(f"{host.url}/fhir/$export?_type=Observation", headers=BEARER).headers["Content-Location"]
    (file,) = requests.get(status, headers=BEARER).json()["output"]
    assert len(list(requests.get(file["url"], headers=BEARER, stream=True).iter_lines())) == 8


def test_our_login_errors_and_headers_stay_on_our_routes(host):
    for path, text in [("/", "the host's page"), ("/refused", "the host's error"), ("/nothing", "the host's error")]:
        response = requests.get(host.root + path)
        assert (response.text, "Cache-Control" in response.headers) == (text, False)
    for path, headers, status in [
        ("/fhir/Observation", {}, 401),
        ("/lesions.csv", {}, 401),
        ("/fhir/Observation?nope=1", BEARER, 400),
        ("/fhir/Observation/nothing", BEARER, 404),
        ("/fhir/Nothing", BEARER, 404),
    ]:
        response = requests.get(host.url + path, headers=headers)
        assert (response.status_code, response.json()["resourceType"]) == (status, "OperationOutcome")
        assert response.headers["Cache-Control"] == "no-store"


def test_links_begin_with_the_public_url(tmp_path):
    api = Api(tmp_path, public_url="https://ehr.example.org/radiology/")
    api.store(observation("a"), observation("b"))
    following = next_url(api.get("/fhir/Observation", "_count=1"))
    assert following.startswith("https://ehr.example.org/radiology/fhir/Observation?_count=1&")


def test_a_fault_is_logged_without_its_message(api, monkeypatch):
    monkeypatch.setattr(resources, "read", lambda *_: {}["TESTNAME"])
    with capture_logs() as lines:
        response = api.http.get("/fhir/Observation/a")
    logged = repr(lines)
    assert not any(line.get("exc_info") for line in lines)
    assert (response.status_code, "KeyError" in logged, "TESTNAME" in logged + response.text) == (503, True, False)


def test_the_database_is_private_whatever_the_host_s_umask(api):
    made = [api.settings.data_dir, *api.settings.data_dir.iterdir()]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in made} == {0}


def test_a_token_must_be_set(tmp_path):
    with pytest.raises(ConfigurationError, match="api_token"):
        create_blueprint(Settings(data_dir=tmp_path, api_token=None))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_server_may_fork_after_it_has_made_the_app(api):
    child = os.fork()
    if not child:
        threading.Timer(30, os._exit, [1]).start()
        os._exit(int("MSA|AA" not in api.http.post("/hl7", data=oru()).text))
    assert os.waitpid(child, 0)[1] == 0
