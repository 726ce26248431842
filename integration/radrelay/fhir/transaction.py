"""A transaction that can be sent any number of times and leaves one copy of each resource."""

from collections.abc import Callable
from urllib.parse import urlencode

from fhir.resources.R4B.bundle import Bundle

from radrelay.core.results import Revision
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.vocabulary import RESULT_SYSTEM, Json


def transaction(revision: Revision, writer: ResourceWriter, patient_id: str, may_link: Callable[[str], bool]) -> Json:
    addressing = Addressing(patient_id, may_link, link=lambda _, resource_id: f"urn:uuid:{resource_id}")
    entries = [_conditional_update(resource) for resource in writer.resources(revision, addressing)]
    bundle = {"resourceType": "Bundle", "type": "transaction", "entry": entries}
    Bundle.model_validate(bundle)
    return bundle


def _conditional_update(resource: Json) -> Json:
    """The server picks its own id; ours stays in the identifier, by which the next revision finds the resource."""
    resource_id = resource.pop("id")
    query = urlencode(
        {"identifier" if "identifier" in resource else "_tag": f"{RESULT_SYSTEM}|{resource_id}"}, safe=":"
    )
    return {
        "fullUrl": f"urn:uuid:{resource_id}",
        "resource": resource,
        "request": {"method": "PUT", "url": f"{resource['resourceType']}?{query}"},
    }
