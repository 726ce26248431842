"""The API on a database of its own, filled directly and called in process."""

from datetime import UTC, datetime

from flask import Flask

from radrelay.core.identity import Patient, PatientId
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.search import index_tokens
from radrelay.fhir.vocabulary import TEST_DATA, UCUM
from radrelay.settings import Settings
from radrelay.store import resources
from radrelay.store.database import Database
from radrelay.web.embedded import create_blueprint
from tests.support.messages import AUTHORITIES, MRN_SYSTEM

SCT = "http://snomed.info/sct"
LONG_AXIS, SHORT_AXIS, NODULE, MASS = "103339001", "103340004", "786838002", "309529002"
TOKEN = "a-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


class Api:
    def __init__(self, folder, **settings):
        usual = {"api_token": TOKEN, "authorities": AUTHORITIES, "timezone": "UTC", "database_url": None}
        self.settings = Settings(data_dir=folder / "data", **(usual | settings))
        self.app = Flask("host")
        self.app.register_blueprint(create_blueprint(self.settings))
        self.database = Database(self.settings)
        self.http = self.app.test_client()
        self.http.environ_base["HTTP_AUTHORIZATION"] = BEARER["Authorization"]

    def close(self):
        self.database.close()

    def store(self, *stored, patient=None):
        """By default, a resource's patient is the one that it names."""
        authorities = self.settings.authority_map
        with self.database.write() as connection:
            indexed = [(item, index_tokens(item, patient or _patient_of(item), authorities)) for item in stored]
            resources.save(connection, indexed)

    def publish(self, revision):
        patient = revision.result.patient
        writer = ResourceWriter(self.settings.authority_map, self.settings.organization)
        written = writer.resources(revision, Addressing(patient.fhir_id))
        self.store(*written, patient=patient)
        return written

    def get(self, url, query=None):
        response = self.http.get(url, query_string=query)
        assert response.status_code == 200, response.text
        return response.json

    def pages(self, resource_type, query):
        bundle = self.get(f"/fhir/{resource_type}", query)
        yield bundle
        while url := next_url(bundle):
            yield (bundle := self.get(url))

    def ids(self, resource_type, query="", mode="match"):
        return [found for bundle in self.pages(resource_type, query) for found in ids_in(bundle, mode)]


def next_url(bundle):
    return next((link["url"] for link in bundle["link"] if link["relation"] == "next"), None)


def ids_in(bundle, mode="match"):
    return [entry["resource"]["id"] for entry in bundle.get("entry", []) if entry["search"]["mode"] == mode]


def concept(*codes, system=SCT):
    return {"coding": [{"system": system, "code": code} for code in codes]}


def subject(patient):
    return {"reference": f"Patient/p{patient}", "identifier": {"system": MRN_SYSTEM, "value": str(patient)}}


def measured(code, value):
    return {"code": concept(code), "valueQuantity": {"value": value, "unit": "mm", "system": UCUM, "code": "mm"}}


def observation(id_, patient=1, code=NODULE, date=None, test=False, **changes):
    return {
        "resourceType": "Observation",
        "id": id_,
        "meta": {"security": [TEST_DATA] if test else []},
        "status": "preliminary",
        "category": [concept("imaging")],
        "code": concept(code),
        "subject": subject(patient),
        **({"effectiveDateTime": date} if date else {}),
    } | changes


def now():
    return datetime.now(UTC)


def _patient_of(resource):
    named = resource.get("subject") or resource.get("patient") or resource.get("for") or {}
    return Patient((PatientId(named["identifier"]["value"], "HOSP"),) if "identifier" in named else ())
