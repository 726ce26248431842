"""`radrelay serve` and `radrelay demo`."""

from typing import Any

from radrelay.cli.output import print_table, print_text


def serve() -> None:
    """Listen for HL7 v2 and FHIR events and work on them, until SIGTERM or Ctrl-C."""
    from radrelay.service import serve
    from radrelay.settings import load_settings

    serve.serve(load_settings())


def demo() -> None:
    """Run both jobs through the real service in a scratch folder, and print the results."""
    from radrelay.demo.scenario import REPORT_TEXT, run_demo
    from radrelay.settings import load_settings

    outcome = run_demo(load_settings(), progress=print_text)
    _heading("The draft: GET /fhir/DiagnosticReport?code=cad-draft")
    print_text(outcome.draft["conclusion"])
    _heading("Its CAD Observations: GET /fhir/Observation?code=cad-finding")
    print_table(
        ("Finding", "Status", "Outcome", "Score", "Operating point"),
        ((_coded(o["valueCodeableConcept"]), o["status"], *map(_value, o["component"][:3])) for o in outcome.scores),
    )
    _heading("The signed report that was sent")
    print_text(REPORT_TEXT)
    _heading("Its lesions: GET /fhir/Observation?code=http://snomed.info/sct|786838002")
    print_table(("Code", "Body site", "Status", "Components"), map(_lesion_row, outcome.lesions))
    for oru in outcome.orus:
        _heading("An ORU^R01 that the receiver got")
        print_text(oru.strip().replace("\r", "\n"))


def _heading(title: str) -> None:
    print_text(f"\n{title}\n{'=' * len(title)}")


def _lesion_row(observation: dict[str, Any]) -> tuple[str, ...]:
    components = "\n".join(f"{item['code']['text']}: {_value(item)}" for item in observation["component"])
    return _coded(observation["code"]), _coded(observation["bodySite"]), observation["status"], components


def _coded(concept: dict[str, Any]) -> str:
    return " ".join(concept["coding"][0][part] for part in ("code", "display"))


def _value(component: dict[str, Any]) -> str:
    if quantity := component.get("valueQuantity"):
        return f"{quantity['value']:g}" + ("" if quantity["unit"] == "1" else f" {quantity['unit']}")
    if concept := component.get("valueCodeableConcept"):
        return str(concept["text"])
    return str(component.get("valueString") or component["valueInteger"])
