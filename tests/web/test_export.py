import csv
import io
import json
import stat
from datetime import timedelta

import pytest

from radrelay.store import exports, search
from tests.cli.in_process import runner
from tests.support.messages import MRN_SYSTEM, oru
from tests.support.results import revision_of
from tests.web.harness import LONG_AXIS, MASS, concept, now, observation

KICK_OFF = {"Accept": "application/fhir+json", "Prefer": "respond-async"}
LARGE = f"component-code-value-quantity={LONG_AXIS}$ge8||mm"
REPORT = (
    "FINDINGS: A spiculated 12 × 9 mm solid nodule in the right upper lobe (series 3, image 41).\n"
    "A 4 mm nodule in the left lower lobe."
)


def start(api, query=""):
    response = api.http.get(f"/fhir/$export?{query}", headers=KICK_OFF)
    assert response.status_code == 202, response.text
    return response.headers["Content-Location"]


def lines(api, files):
    responses = [api.http.get(file["url"]) for file in files]
    assert all(response.content_type == "application/fhir+ndjson" for response in responses)
    return [json.loads(line) for response in responses for line in response.text.splitlines()]


def exported_ids(api, query):
    return [item["id"] for item in lines(api, api.get(start(api, query))["output"])]


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def test_kick_off_poll_download_and_delete(api):
    written = api.publish(revision_of(oru()))
    api.store(observation("withdrawn", status="entered-in-error"), observation("test", test=True))
    status = start(api, "_type=Observation,Task&_type=Device&_outputFormat=application/fhir+ndjson")
    response = api.http.get(status)
    manifest = response.json
    assert (response.content_type, response.expires > now()) == ("application/json", True)
    assert manifest["request"].startswith("http://localhost/fhir/$export?_type=Observation,Task&")
    assert (manifest["requiresAccessToken"], manifest["error"], manifest["deleted"]) == (True, [], [])
    assert [file["type"] for file in manifest["output"]] == ["Observation", "Device"]
    expected = {item["id"] for item in written if item["resourceType"] in ("Observation", "Device")}
    assert {item["id"] for item in lines(api, manifest["output"])} == expected
    file = manifest["output"][0]["url"]
    assert api.app.test_client().get(file).status_code == 401
    assert api.http.get(file.replace("Observation", "Provenance")).status_code == 404
    assert api.http.delete(status).status_code == 202
    assert [api.http.get(url).status_code for url in (status, file)] == [404, 404]


def test_an_export_expires(api, monkeypatch):
    monkeypatch.setattr(exports, "KEPT_FOR", timedelta())
    assert api.http.get(start(api)).status_code == 404


def test_the_next_export_has_what_changed_and_names_what_was_withdrawn(api):
    api.store(observation("same"), observation("edited"), observation("gone"))
    since = api.get(start(api))["transactionTime"]
    api.store(observation("same"), observation("edited", code=MASS), observation("gone", status="entered-in-error"))
    for narrowing in ("", "&_typeFilter=Observation%3Fstatus=preliminary"):
        manifest = api.get(start(api, f"_since={since}{narrowing}"))
        assert [item["id"] for item in lines(api, manifest["output"])] == ["edited"]
        (bundle,) = lines(api, manifest["deleted"])
        assert bundle["entry"] == [{"request": {"method": "DELETE", "url": "Observation/gone"}}]


def test_a_filter_narrows_its_type_and_may_be_posted(api):
    api.store(observation("nodule"), observation("mass", code=MASS), observation("other", 2, MASS))
    assert exported_ids(api, f"_type=Observation&_typeFilter=Observation%3Fcode=1,{MASS}%26patient=p1") == ["mass"]
    asked = [
        {"name": "_type", "valueString": "Observation"},
        {"name": "_since", "valueInstant": "2020-01-01T00:00:00Z"},
    ]
    response = api.http.post("/fhir/$export", json={"resourceType": "Parameters", "parameter": asked}, headers=KICK_OFF)
    assert len(lines(api, api.get(response.headers["Content-Location"])["output"])) == 3


@pytest.mark.parametrize(
    "url",
    [
        *(f"/fhir/$export?{query}" for query in ("_type=Patient", "_type=", "_since=x", "_since=", "patient=1")),
        *(f"/fhir/$export?_typeFilter={query}" for query in ("Observation%3Fnope=1", "Observation", "Patient%3F_id=1")),
        *("/fhir/$export?_outputFormat=csv", "/lesions.csv?nope=1", "/lesions.csv?_count=5"),
    ],
)
def test_an_export_that_is_not_understood_is_refused(api, url):
    assert api.http.get(url, headers=KICK_OFF).status_code == 400


def test_a_file_is_read_from_the_database_a_batch_at_a_time(api, monkeypatch):
    monkeypatch.setattr(search, "MAX_COUNT", 2)
    api.store(*(observation(f"o{n}") for n in range(5)))
    (file,) = api.get(start(api, "_type=Observation"))["output"]
    pieces = api.http.get(file["url"]).iter_encoded()
    assert next(pieces).count(b"\n") == 2
    api.store(observation("o4", status="entered-in-error"))
    assert [json.loads(line)["id"] for line in b"".join(pieces).splitlines()] == ["o2", "o3"]


def test_the_csv_has_a_row_for_each_lesion(api):
    api.publish(revision_of(oru(REPORT)))
    api.store(observation("score", valueCodeableConcept=concept("1")))
    large, small = rows(api.http.get("/lesions.csv").data)
    assert {name: value for name, value in large.items() if value and name not in ("observation", "source_text")} == {
        "patient_authority": MRN_SYSTEM,
        "patient_id": "100",
        "accession": "A1",
        "status": "preliminary",
        "date": "2026-01-05T10:00:00+00:00",
        "lesion": "nodule",
        "certainty": "present",
        "site": "rul",
        "size_mm": "12.0",
        "short_axis_mm": "9.0",
        "count": "1",
        "laterality": "right",
        "margin": "spiculated",
        "solidity": "solid",
        "series": "3",
        "image": "41",
    }
    assert large["source_text"] == "spiculated 12 × 9 mm solid nodule in the right upper lobe"
    assert (small["site"], small["size_mm"]) == ("lll", "4.0")
    assert rows(api.http.get(f"/lesions.csv?{LARGE}").data) == [large]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1 nodule", "'=1+1 nodule"),
        ("- 4 mm nodule", "'- 4 mm nodule"),
        ("+ nodule", "'+ nodule"),
        (" \t@A1", "' \t'@A1"),
        ("nodule;=1+1", "nodule;'=1+1"),
        ('a "solid", well-defined\nnodule; -20 HU', 'a "solid", well-defined\nnodule; -20 HU'),
    ],
)
def test_text_in_a_cell_stays_text(api, text, cell):
    words = {"text": text}
    api.store(observation("o", text, bodySite=words, valueCodeableConcept=words, note=[words]))
    (row,) = rows(api.http.get("/lesions.csv").data)
    assert {row[name] for name in ("patient_id", "site", "certainty", "source_text")} == {cell}


def test_the_command_writes_the_same_as_the_api(api, tmp_path, monkeypatch, capsys):
    run = runner(tmp_path, monkeypatch, capsys)
    revision = revision_of(oru(REPORT))
    api.publish(revision)
    assert run("export", "large.CSV", "--where", LARGE).status == 0
    assert (tmp_path / "large.CSV").read_bytes() == api.http.get(f"/lesions.csv?{LARGE}").data
    assert stat.S_IMODE((tmp_path / "large.CSV").stat().st_mode) == 0o600

    since = run("export", "all").out.split()[-1]
    for file in api.get(start(api))["output"]:
        assert (tmp_path / "all" / f"{file['type']}.ndjson").read_bytes() == api.http.get(file["url"]).data
    run("export", "large", "--where", LARGE)
    assert [(path.name, path.read_text().count("\n")) for path in (tmp_path / "large").iterdir()] == [
        ("Observation.ndjson", 1)
    ]
    api.publish(revision.withdraw(now()))
    run("export", "later", "--since", since, "--type", "Observation")
    assert [path.name for path in (tmp_path / "later").iterdir()] == ["Observation.deleted.ndjson"]

    for arguments, cause in [
        (["all"], "not an empty folder"),
        (["large.CSV"], "exists already"),
        (["x.csv", "--where", "nope=1"], "cannot be searched by nope"),
        (["x.csv", "--where", ""], "is empty"),
        (["x.csv", "--since", "2026"], "for NDJSON"),
        (["large.CSV/x.csv"], "cannot be written"),
    ]:
        refused = run("export", *arguments)
        assert (refused.status, cause in refused.err) == (1, True), refused.err
