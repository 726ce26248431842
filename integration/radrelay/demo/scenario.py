"""One patient's radiograph and CT report, sent as an EHR would send them."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pydicom
from pydicom.data import get_testdata_file

from radrelay.core.errors import ConfigurationError
from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.service import ScratchService
from radrelay.settings import Settings, reveal

_MRN_SYSTEM = "http://hospital.example.org/mrn"
_WAIT_SECONDS = 900  # a small LLM on a busy CPU is slow

REPORT_TEXT = """\
EXAM: CT chest without contrast
FINDINGS:
There is a 1.2 x 0.9 cm spiculated solid nodule in the right upper lobe (series 3, image 41).
A 5 mm ground-glass nodule is seen in the left lower lobe. No pleural effusion.
A 9 mm nodule in the left thyroid lobe is unchanged.
IMPRESSION:
Spiculated 1.2 cm right upper lobe nodule, suspicious for malignancy."""


@dataclass(frozen=True, slots=True)
class DemoOutcome:
    draft: dict[str, Any]
    scores: list[dict[str, Any]]
    lesions: list[dict[str, Any]]
    orus: list[str]


def run_demo(site: Settings, progress: Callable[[str], None]) -> DemoOutcome:
    """Of the site's settings, only the LLM's are used."""
    radiograph = chest_radiograph()
    progress("Loading the starter model pack. The first run downloads its 88 MB backbone.")
    site.model_copy(update={"packs": ("starter",), "device": "cpu"}).image_reader().lineup.identifier()
    with TemporaryDirectory(prefix="radrelay-demo-") as scratch, mllp_receiver() as receiver:
        images = Path(scratch, "images")
        images.mkdir()
        header = pydicom.dcmread(shutil.copy(radiograph, images), stop_before_pixels=True)
        settings = {
            "image_dir": images,
            "organization": "DEMO",
            "authorities": [{"name": "DEMO", "fhir_system": _MRN_SYSTEM}],
            "destinations": [
                {"name": "ehr", "url": f"mllp://127.0.0.1:{receiver.port}", "results": ["drafts", "lesions"]}
            ],
            "llm_url": site.llm_url,
            "llm_model": site.llm_model,
            "llm_api_key": reveal(site.llm_api_key),
            "llm_timeout_seconds": site.llm_timeout_seconds,
        }
        with ScratchService(Path(scratch), settings) as service:
            writer = f"the LLM {site.llm_model}" if site.llm_url else "deterministic code, as no LLM is configured"
            progress(f"The service is up at {service.url}. Both jobs use {writer}.")
            service.send_fhir(_imaging_study(header))
            progress("Announced the chest radiograph RG1 as an ImagingStudy.")
            ack = service.send_mllp(_signed_report(header.PatientID))
            progress(f"Sent a signed CT report over MLLP, and got {ack.splitlines()[1]}")
            service.wait_for(lambda: len(receiver.messages) == 2, "both results", _WAIT_SECONDS)

            def found(resource_type: str, code: str) -> list[dict[str, Any]]:
                return service.search(resource_type, {"patient.identifier": header.PatientID, "code": code})

            return DemoOutcome(
                draft=found("DiagnosticReport", "cad-draft")[0],
                scores=found("Observation", "cad-finding"),
                lesions=found("Observation", "http://snomed.info/sct|786838002"),
                orus=sorted(receiver.messages, key=lambda oru: "|cad-draft^" not in oru),
            )


def chest_radiograph() -> Path:
    # Without pydicom-data's package, pydicom would go to the internet for the file.
    path = get_testdata_file("RG1_UNCR.dcm", download=False) if find_spec("data_store") else None
    if path is None:
        raise ConfigurationError("The demo's radiograph comes with the `demo` extra. Run: pip install pydicom-data")
    return Path(str(path))


def _imaging_study(header: pydicom.Dataset) -> dict[str, Any]:
    return {
        "resourceType": "ImagingStudy",
        "id": "demo",
        "status": "available",
        "identifier": [{"system": "urn:dicom:uid", "value": f"urn:oid:{header.StudyInstanceUID}"}],
        "subject": {"identifier": {"system": _MRN_SYSTEM, "value": header.PatientID}},
        "numberOfInstances": 1,
    }


def _signed_report(patient_id: str) -> str:
    now = f"{datetime.now(UTC):%Y%m%d%H%M%S%z}"
    segments = [
        f"MSH|^~\\&|RIS|DEMO|RADRELAY|DEMO|{now}||ORU^R01^ORU_R01|DEMO-1|P|2.5.1",
        f"PID|1||{patient_id}^^^DEMO^MR||DEMO^PATIENT",
        f"OBR|1||CT-1001|24627-2^CT Chest^LN|||{now}{'|' * 15}{now}||CT|F",
        *(f"OBX|{number}|TX|||{line}||||||F" for number, line in enumerate(REPORT_TEXT.splitlines(), 1)),
    ]
    return "\r".join(segments)
