"""Another party's FHIR server, as its own users see it."""

import requests

from tests.support.messages import MRN_SYSTEM

OUR_TYPES = ("Observation", "DiagnosticReport", "Device", "Provenance")


class FhirServer:
    def __init__(self, url):
        self.url = url

    def call(self, method, path, resource=None, **query):
        # HAPI would answer a repeated search from its cache.
        headers = {"Cache-Control": "no-cache", "Content-Type": "application/fhir+json"}
        response = requests.request(method, f"{self.url}/{path}", json=resource, params=query, headers=headers)
        assert response.ok, response.text
        return response.json()

    def create(self, resource):
        """Returns its reference."""
        kind, content = resource["resourceType"], {key: value for key, value in resource.items() if key != "id"}
        return f"{kind}/{self.call('POST', kind, content)['id']}"

    def read(self, reference):
        return self.call("GET", reference)

    def change(self, reference, **changes):
        self.call("PUT", reference, self.read(reference) | changes)

    def register(self, mrn, system=MRN_SYSTEM, **details):
        return self.create({"resourceType": "Patient", "identifier": [{"system": system, "value": mrn}], **details})

    def held(self, resource_type, **query):
        return [entry["resource"] for entry in self.call("GET", resource_type, _count=1000, **query).get("entry", [])]


def reference_to(resource):
    return f"{resource['resourceType']}/{resource['id']}"
