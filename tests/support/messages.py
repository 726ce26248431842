"""Messages and resources for tests, with only what a case cares about spelled out."""

import base64
from itertools import count

MRN_SYSTEM = "http://hospital.example.org/mrn"
AUTHORITIES = [{"name": "HOSP", "fhir_system": MRN_SYSTEM, "aliases": ["http://hospital.example.org/accession"]}]
NODULE = "http://snomed.info/sct|786838002"
TWO_NODULES = "FINDINGS: An 8 mm nodule in the right upper lobe.\nA 4 mm nodule in the right upper lobe as well."

_numbers = count(1)


def unique(prefix):
    return f"{prefix}{next(_numbers):05d}"


def segment(name, **fields):
    """`segment("OBR", f4="CT")` puts CT in OBR-4."""
    values = {int(key[1:]): value for key, value in fields.items()}
    return "|".join([name, *(str(values.get(number, "")) for number in range(1, max(values) + 1))])


def msh(kind, control="1", processing="P", version="2.5.1", extra="", sent="20260105120000+0000"):
    return f"MSH|^~\\&|RIS|HOSP|RADRELAY|HOSP|{sent}||{kind}|{control}|{processing}|{version}{extra}"


def pid(patient):
    return segment("PID", f1=1, f3=f"{patient}^^^HOSP^MR", f5="TESTNAME^CASE", f7="19600102", f8="F")


def oru(text=TWO_NODULES, patient="100", accession="A1", status="F", issued="20260105110000", obx=None, **header):
    obr = segment("OBR", f1=1, f3=accession, f4="CTC^CT chest", f7="20260105100000", f22=issued, f24="CT", f25=status)
    lines = [segment("OBX", f1=n, f2="TX", f5=line, f11=status) for n, line in enumerate(text.splitlines(), 1)]
    return "\r".join([msh("ORU^R01", **header), pid(patient), obr, *(lines if obx is None else obx)]) + "\r"


def order(patient="100", accession="A1", control="SC", state="CM", **header):
    obr = segment("OBR", f1=1, f4="XRC^XR chest", f18=accession, f24="CR")
    return "\r".join([msh("ORM^O01", **header), pid(patient), segment("ORC", f1=control, f5=state), obr]) + "\r"


def accession_identifier(value):
    kind = {"coding": [{"system": "http://terminology.hl7.org/CodeSystem/v2-0203", "code": "ACSN"}]}
    return {"type": kind, "system": "http://hospital.example.org/accession", "value": value}


def b64(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def diagnostic_report(text=TWO_NODULES, patient="100", accession="A1", **changes):
    return {
        "resourceType": "DiagnosticReport",
        "id": f"report-{accession}",
        "identifier": [accession_identifier(accession)],
        "status": "final",
        "category": [{"coding": [{"system": "http://terminology.hl7.org/CodeSystem/v2-0074", "code": "RAD"}]}],
        "code": {"text": "CT chest"},
        "subject": {"identifier": {"system": MRN_SYSTEM, "value": patient}},
        "effectiveDateTime": "2026-01-05T10:00:00Z",
        "issued": "2026-01-05T11:00:00Z",
        "presentedForm": [{"contentType": "text/plain", "data": b64(text)}],
    } | changes


def imaging_study(uid="1.2.3", patient="100", **changes):
    return {
        "resourceType": "ImagingStudy",
        "id": f"study-{patient}",
        "identifier": [{"system": "urn:dicom:uid", "value": f"urn:oid:{uid}"}],
        "status": "available",
        "subject": {"identifier": {"system": MRN_SYSTEM, "value": patient}},
        "numberOfInstances": 1,
    } | changes


def mdm(text, patient="100", document="N1", parent="", status="AU", trigger="T02", sent="20260301"):
    txa = segment("TXA", f1=1, f2="CN", f4=sent, f12=document, f13=parent, f17=status)
    return "\r".join([msh(f"MDM^{trigger}", sent=sent), pid(patient), txa, segment("OBX", f1=1, f2="TX", f5=text)])


def document_reference(text, patient="100", **changes):
    return {
        "resourceType": "DocumentReference",
        "id": f"note-{patient}",
        "status": "current",
        "docStatus": "final",
        "category": [{"coding": [{"code": "clinical-note"}]}],
        "subject": {"identifier": {"system": MRN_SYSTEM, "value": patient}},
        "date": "2026-03-01T09:00:00Z",
        "content": [{"attachment": {"contentType": "text/plain", "data": b64(text)}}],
    } | changes


def chest_oru(*arguments, **changes):
    """The report of a radiograph, where `oru` gives a CT's."""
    return oru(*arguments, **changes).replace("CTC^CT chest", "XRC^XR chest").replace("|CT|", "|CR|")


def adt(trigger, patient, replaces=None, name="TESTNAME^CASE", born="19600102", **header):
    merged = [segment("MRG", f1=f"{replaces}^^^HOSP^MR")] if replaces else []
    person = segment("PID", f1=1, f3=f"{patient}^^^HOSP^MR", f5=name, f7=born, f8="F")
    return "\r".join([msh(f"ADT^{trigger}", **header), f"EVN|{trigger}", person, *merged]) + "\r"
