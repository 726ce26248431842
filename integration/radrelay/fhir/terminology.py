"""Our own code systems, and the map from our concepts to the codes that we send for them."""

from collections import defaultdict

from radrelay.core.codes import CodeBook
from radrelay.fhir.vocabulary import Json

LOCAL_CODES = "urn:radrelay:code"
CONCEPTS = "urn:radrelay:concept"


def terminology(codes: CodeBook) -> list[Json]:
    """CodeSystem and ConceptMap resources. Their ids stay the same whatever a site's `codes.toml` says."""
    local: dict[str, str] = {}
    elements: defaultdict[str, list[Json]] = defaultdict(list)
    for name, concept in codes.items():
        for code in concept.codes:
            if code.system == LOCAL_CODES:
                local.setdefault(code.code, code.display)
            # `codes.toml` does not say which codes are exact and which are wider.
            target = {"code": code.code, "display": code.display, "equivalence": "relatedto"}
            elements[code.system].append({"code": name, "target": [target]})
    groups = [{"source": CONCEPTS, "target": system, "element": found} for system, found in elements.items()]
    return [
        _code_system("codes", LOCAL_CODES, "Codes for what no standard terminology names", local),
        _code_system(
            "concepts", CONCEPTS, "What radrelay can state, as named in codes.toml", {n: n for n, _ in codes.items()}
        ),
        definition("ConceptMap", "concept-codes", "urn:radrelay:concept-codes", "The codes sent for each concept")
        | {"group": groups},
    ]


def definition(resource_type: str, name: str, url: str, description: str) -> Json:
    """What each of our canonical resources begins with."""
    return {
        "resourceType": resource_type,
        "id": f"radrelay-{name}",
        "url": url,
        "name": "Radrelay" + name.title().replace("-", ""),
        "status": "active",
        "experimental": False,
        "description": description,
    }


def _code_system(name: str, url: str, description: str, displays: dict[str, str]) -> Json:
    concepts = [{"code": code, "display": display} for code, display in displays.items()]
    content = {"title": description, "caseSensitive": True, "content": "complete", "concept": concepts}
    return definition("CodeSystem", name, url, description) | content
