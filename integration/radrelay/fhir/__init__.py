"""FHIR R4: resource to event, result to resources, the client and search parameters."""
