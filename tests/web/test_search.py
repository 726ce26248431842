from contextlib import closing

import pytest
from fhir.resources.R4B.bundle import Bundle
from fhir.resources.R4B.capabilitystatement import CapabilityStatement

from tests.support.messages import MRN_SYSTEM, oru
from tests.support.results import revision_of
from tests.web.harness import (
    LONG_AXIS,
    MASS,
    NODULE,
    SCT,
    SHORT_AXIS,
    Api,
    concept,
    ids_in,
    measured,
    next_url,
    now,
    observation,
    subject,
)

SIZE = "component-code-value-quantity"
LABELS = {"security": [{"system": "urn:labels", "code": "yes"}]}
YES, LINK = concept("yes"), {"reference": "Thing/yes"}
IDENTIFIED = {"id": "yes", "meta": LABELS, "identifier": [{"system": "urn:ids", "value": "yes"}]}
CLINICAL = IDENTIFIED | {
    "status": "final",
    "subject": {"reference": "Patient/yes"},
    "code": YES,
    "category": [YES],
    "basedOn": [LINK],
    "effectiveDateTime": "2020-02-02",
}
# Each has a value that the other resource of its type lacks, wherever R4 says that a parameter looks.
WANTED = {
    "Observation": CLINICAL
    | {
        "focus": [{"reference": "BodyStructure/yes"}],
        "device": {"reference": "Device/yes"},
        "bodySite": YES,
        "valueCodeableConcept": YES,
        "component": [measured("yes", 8), {"code": concept("x"), "valueCodeableConcept": YES}],
    },
    "DiagnosticReport": CLINICAL | {"issued": "2020-02-02T10:00:00Z", "result": [{"reference": "Observation/yes"}]},
    "BodyStructure": IDENTIFIED
    | {"patient": {"reference": "Patient/yes"}, "location": YES, "morphology": YES, "active": True},
    "Task": IDENTIFIED
    | {
        "for": {"reference": "Patient/yes"},
        "code": YES,
        "status": "ready",
        "focus": {"reference": "BodyStructure/yes"},
        "owner": LINK,
        "authoredOn": "2020-02-02",
        "executionPeriod": {"start": "2020-02-02", "end": "2020-03-03"},
    },
    "Device": IDENTIFIED | {"status": "active"},
    "Provenance": {
        "id": "yes",
        "meta": LABELS,
        "target": [{"reference": "Observation/yes"}],
        "agent": [{"who": {"reference": "Device/yes"}}],
        "recorded": "2020-02-02T10:00:00Z",
    },
    **{
        name: {"id": "yes", "meta": LABELS, "url": "yes"}
        for name in ("CodeSystem", "ConceptMap", "OperationDefinition", "SearchParameter")
    },
}


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    """For the tests that only read."""
    settings = {"timezone": "America/New_York", "fhir_url": "http://ehr.example.org/r4"}
    with closing(Api(tmp_path_factory.mktemp("chart"), **settings)) as api:
        api.store(
            observation("evening", date="2026-01-05T23:30:00-05:00", component=[measured(LONG_AXIS, 8)]),
            observation("utc", date="2026-01-06T05:30:00Z", component=[measured(LONG_AXIS, 7.9)]),
            observation("month", 2, date="2026-01", component=[measured(LONG_AXIS, 5), measured(SHORT_AXIS, 9)]),
            observation("undated", 2, MASS, component=[measured(LONG_AXIS, 32)]),
            observation("withdrawn", status="entered-in-error"),
            observation("test", test=True),
            {"resourceType": "BodyStructure", "id": "gone", "active": False, "patient": subject(1)},
        )
        yield api


def test_everything_that_the_capability_statement_declares_works(api):
    statement = api.get("/fhir/metadata")
    CapabilityStatement.model_validate(statement)
    served = statement["rest"][0]["resource"]
    assert [item["type"] for item in served] == list(WANTED)
    api.store(*({"resourceType": name, "id": "no"} for name in WANTED))
    values = {"_lastUpdated": f"gt{now().isoformat()}", "active": "true", SIZE: "yes$8"}
    api.store(*({"resourceType": name} | resource for name, resource in WANTED.items()))
    for item in served:
        name = item["type"]
        values["status"] = WANTED[name].get("status", "final")
        assert api.get(f"/fhir/{name}/yes")["resourceType"] == name
        for parameter in item["searchParam"]:
            value = values.get(parameter["name"], "2020" if parameter["type"] == "date" else "yes")
            assert api.ids(name, {parameter["name"]: value}) == ["yes"], (name, parameter)
            if not parameter["definition"].startswith("http://hl7.org/"):
                (entry,) = api.get("/fhir/SearchParameter", {"url": parameter["definition"]})["entry"]
                assert (entry["resource"]["code"], entry["resource"]["base"]) == (parameter["name"], [name])
        for join, key in (("_include", "searchInclude"), ("_revinclude", "searchRevInclude")):
            for link in item.get(key, []):
                source, _, parameter = link.partition(":")
                if join == "_revinclude" and name not in str(WANTED[source]):
                    reference = {"reference": f"{name}/yes"}
                    api.store({"resourceType": source, "id": "yes", parameter: reference})
                assert api.ids(name, {"_id": "yes", join: link}, "include") == ["yes"], (name, link)
                assert api.ids(name, {"_id": "no", join: link}, "include") == []
                api.store({"resourceType": source} | WANTED[source])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", "evening utc month undated"),
        ("status=entered-in-error", "withdrawn"),
        ("status=http://hl7.org/fhir/observation-status|entered-in-error", "withdrawn"),
        ("status:not=preliminary", ""),
        ("_security=HTEST", "test"),
        ("_id=withdrawn,test,utc", "utc"),
        ("patient=p2", "month undated"),
        ("subject:Patient=p2", "month undated"),
        ("subject=Patient/p2", "month undated"),
        ("subject=Group/p2", ""),
        ("patient=http://ehr.example.org/r4/Patient/p2", "month undated"),
        ("patient.identifier=HOSP|2", "month undated"),
        (f"subject:identifier={MRN_SYSTEM}|2", "month undated"),
        ("patient.identifier=OTHER|2", ""),
        ("patient.identifier=|2", ""),
        (f"code={SCT}|", "evening utc month undated"),
        (f"code:not={NODULE}", "undated"),
        (f"code={NODULE}&code={MASS}", ""),
        ("date=2026-01-05", "evening"),
        ("date=2026-01-06", "utc"),
        ("date=2026-01-06T04:30:00Z", "evening"),
        ("date=2026-01-06T05:30:00+01:00", "evening"),
        ("date=2026-01-05T23:30", "evening"),
        ("date=2026", "evening utc month"),
        ("date=ne2026-01-05", "utc month"),
        ("date=gt2026-01-05", "utc month"),
        ("date=sa2026-01-05", "utc"),
        ("date=eb2026-01-06", "evening"),
        ("date=ge0001&date=le9999-12-31", "evening utc month"),
        ("date=ap2026-01-05", "evening utc month"),
        ("date=ap2001", ""),
        (f"{SIZE}={SCT}|{LONG_AXIS}$ge8|http://unitsofmeasure.org|mm", "evening undated"),
        (f"{SIZE}={LONG_AXIS}$ge8||mm&code={NODULE}", "evening"),
        (f"{SIZE}={LONG_AXIS}$ge0.8||cm", "evening undated"),
        (f"{SIZE}={LONG_AXIS}$ge0.79||cm", "evening utc undated"),
        (f"{SIZE}={LONG_AXIS}$8", "evening utc"),
        (f"{SIZE}={LONG_AXIS}$8.0", "evening"),
        (f"{SIZE}={LONG_AXIS}$ap30||mm", "undated"),
        (f"{SIZE}={LONG_AXIS}$ge1||1", ""),
        ("_sort=-date", "utc evening month undated"),
        ("_sort=date&_count=1", "undated month evening utc"),
        ("_sort=-_id&_count=3", "utc undated month evening"),
    ],
)
def test_what_a_search_finds(chart, query, expected):
    assert chart.ids("Observation", query) == expected.split()


@pytest.mark.parametrize(
    "query",
    [
        *("patinet=1", "Patient=p1", "patient=", "patient", "patient=%20", "=1", "code=a,", "code=|", "code=a|b|c"),
        *("code=%00", "code:text=nodule", "code:missing=true", "date:not=2026", "patient:not=p1", "patient.name=x"),
        *("patient.identifier=HOSP|", "patient=HOSP|1", "patient=http://other.example.org/Patient/p1", "_id=x|"),
        *("focus.identifier=1", "subject:Group=1", "subject:Patient=Group/1", "_has:Task:focus:status=ready"),
        *("date=2026-13", "date=2026-02-30", "date=20260105", "date=xx2026", "date=ge", "date=2026-01-05T10"),
        *(f"{SIZE}=8", f"{SIZE}=$8", f"{SIZE}=1$", f"{SIZE}=1$8mm", f"{SIZE}=1$8|mm", f"{SIZE}=1$8|urn:x|mm"),
        *(f"{SIZE}=1$nan", f"{SIZE}=1$1e999", "_count=-1", "_count=", "_count=1&_count=2", "_after=x", "_after=1_2"),
        *("_sort=code", "_sort=", "_sort=date,-date", "_include=Observation:patient", "_include=*", "_include="),
        *("_include:iterate=Observation:focus", "_revinclude=Provenance:agent", "_total=all", "_summary=true"),
        *("status=Preliminary", "status=prelim", f"{SIZE}=1$ge8||MM"),
        *("_elements=id", "code=" + ",".join("x" * 101), "&".join(["code=x"] * 31)),
    ],
)
def test_what_is_not_understood_is_an_error(chart, query):
    response = chart.http.get(f"/fhir/Observation?{query}")
    assert (response.status_code, response.json["issue"][0]["severity"]) == (400, "error")


def test_the_widest_searches_that_are_allowed_run(chart):
    assert chart.ids("Observation", "date=" + ",".join(["ne2026"] * 100)) == []
    assert len(chart.ids("Observation", f"{SIZE}=" + ",".join([f"{LONG_AXIS}$ne1||mm"] * 100))) == 4
    assert chart.ids("Observation", "code=" + ",".join([MASS] * 100)) == ["undated"]


def test_a_withdrawn_body_structure_is_found_only_when_asked_for(chart):
    assert chart.ids("BodyStructure", "patient.identifier=1") == []
    assert chart.ids("BodyStructure", "patient.identifier=1&active=false") == ["gone"]


def test_a_posted_search_joins_its_form_to_its_url(chart):
    url = "/fhir/Observation/_search?patient=p2"
    bundle = chart.http.post(url, data={"code": f"{SCT}|{NODULE},{MASS}", "_count": 1}).json
    assert ids_in(bundle) + ids_in(chart.get(next_url(bundle))) == ["month", "undated"]
    assert chart.http.post(url, json={"code": MASS}).status_code == 400
    assert chart.http.post(url, data=f"code={MASS}", content_type="text/plain").status_code == 400
    assert chart.http.post(url, data={"code": "x" * 70_000}).status_code == 413


@pytest.mark.parametrize(
    ("query", "total"),
    [("", 4), ("_count=1", None), ("patient=p1&_count=1", 2), ("_count=1&_total=accurate", 4), ("_total=none", None)],
)
def test_the_total_is_given_where_it_is_cheap_or_asked_for(chart, query, total):
    assert chart.get("/fhir/Observation", query).get("total") == total


def test_a_count_has_no_entries(chart):
    bundle = chart.get("/fhir/Observation", "_summary=count")
    assert (bundle["total"], "entry" in bundle, next_url(bundle)) == (4, False, None)


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "/fhir/Patient", 404),
        ("GET", "/fhir/Observation/nothing", 404),
        ("GET", "/fhir/Observation/%00", 404),
        ("DELETE", "/fhir/Observation/utc", 405),
        ("POST", "/fhir/Observation", 405),
        ("GET", "/fhir/Observation?_format=xml", 406),
    ],
)
def test_every_refusal_is_an_operation_outcome(chart, method, path, status):
    response = chart.http.open(path, method=method)
    assert (response.status_code, response.json["resourceType"]) == (status, "OperationOutcome")
    assert response.headers.get("Allow") == ("GET" if status == 405 else None)


@pytest.mark.parametrize("order", ["", "&_sort=date", "&_sort=-date"])
def test_paging_neither_skips_nor_repeats_while_results_come_and_go(api, order):
    stored = {f"o{n}": observation(f"o{n}", date=f"2026-01-0{n % 3 + 1}") for n in range(9)}
    api.store(*stored.values())
    seen = []
    for number, page in enumerate(api.pages("Observation", f"_count=2{order}")):
        seen += ids_in(page)
        if number < 3:
            withdrawn, edited = (stored[id_] for id_ in [id_ for id_ in seen if id_ in stored][:2])
            api.store(withdrawn | {"status": "entered-in-error"}, edited | {"note": [{"text": str(number)}]})
            api.store(observation(f"new{number}", date="2026-01-02"))
    assert len(seen) == len(set(seen))
    assert set(stored) <= set(seen)


def test_a_real_result_comes_with_what_it_refers_to(api):
    revision = revision_of(oru(accession="A7"))
    api.publish(revision)
    query = "based-on:identifier=A7&_include=DiagnosticReport:result&_revinclude=Provenance:target"
    bundle = api.get("/fhir/DiagnosticReport", query)
    Bundle.model_validate(bundle)
    assert bundle["total"] == 1
    assert [entry["resource"]["resourceType"] for entry in bundle["entry"]] == [
        *("DiagnosticReport", "Observation", "Observation", "Provenance")
    ]
    assert all(api.get(entry["fullUrl"]) == entry["resource"] for entry in bundle["entry"])
    assert len(api.ids("Observation", f"body-site={SCT}|42400003&{SIZE}={LONG_AXIS}$ge8||mm")) == 1

    (device,) = api.get("/fhir/Device")["entry"]
    before = now().isoformat()
    api.publish(revision.withdraw(now()))
    assert api.ids("Provenance", "_include=Provenance:target", "include") == []
    assert len(api.ids("Observation", {"_lastUpdated": f"gt{before}", "status": "entered-in-error"})) == 2
    assert api.get("/fhir/Device")["entry"] == [device]


def test_lastn_keeps_the_newest_of_each_code_with_its_ties(api):
    api.store(
        observation("old", date="2024-01-01"),
        observation("translated", date="2025-01-01") | {"code": concept("local")},
        observation("new1", date="2026-01-01") | {"code": concept(NODULE, "local")},
        observation("new2", date="2026-01-01"),
        observation("mass", code=MASS, date="2020-01-01"),
        observation("undated", code=MASS),
        observation("withdrawn", date="2027-01-01", status="entered-in-error"),
        observation("other", 2, date="2028-01-01"),
    )

    def lastn(query):
        return sorted(ids_in(api.get("/fhir/Observation/$lastn", query)))

    assert lastn("patient=p1&category=imaging") == ["mass", "new1", "new2"]
    assert lastn("patient.identifier=1&category=imaging&max=3") == ["mass", "new1", "new2", "translated", "undated"]
    assert lastn(f"patient=p1,p2&code={NODULE}") == ["new1", "new2", "other"]
    for query in ("category=imaging", "patient=p1", "patient=p1&code=1&max=0", "patient=p1&code=1&_count=1"):
        assert api.http.get(f"/fhir/Observation/$lastn?{query}").status_code == 400


def test_every_local_code_is_served_with_a_site_s_own(tmp_path):
    (tmp_path / "codes.toml").write_text('[concepts]\n"margin.smooth" = { 99RADRELAY = ["even", "Even margin"] }')
    with closing(Api(tmp_path, mappings_dir=tmp_path)) as api:
        (system,) = api.get("/fhir/CodeSystem", "url=urn:radrelay:code")["entry"]
        (mapping,) = api.get("/fhir/ConceptMap", "url=urn:radrelay:concept-codes")["entry"]
    assert {"even", "lung-lesions"} <= {item["code"] for item in system["resource"]["concept"]}
    targets = {
        (element["code"], group["target"], element["target"][0]["code"])
        for group in mapping["resource"]["group"]
        for element in group["element"]
    }
    assert {("lesion.nodule", SCT, NODULE), ("margin.smooth", "urn:radrelay:code", "even")} <= targets
