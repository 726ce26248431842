"""What signed reports give besides lesions: examples for drafting, and the second-look list."""

import json
import subprocess
from contextlib import closing

import pytest

from radrelay.core.mappings import Mappings
from radrelay.demo.receiver import mllp_receiver
from radrelay.settings import Settings
from radrelay.store import second_looks
from radrelay.store.database import Database
from radrelay.workflows.corpus import similar_reports
from tests.support.messages import chest_oru, imaging_study, mdm, oru, unique
from tests.support.packs import constant, output, write_pack
from tests.support.service import Service, delivered_so_far, mllp_destination, radiograph

SCORES = {"effusion": 0.8, "nodule": 0.6, "edema": 0.22}  # all flagged, and the last not confidently
CLEAR = "The lungs are clear."


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signed")
    (folder / "images").mkdir()
    outputs = [output(name, column, threshold=0.2) for column, name in enumerate(SCORES)]
    write_pack(folder / "packs" / "fixed", constant(list(SCORES.values())), outputs, scores_are="probabilities")
    with mllp_receiver() as ehr, closing(Database(Settings(data_dir=folder / "data", database_url=None))) as store:
        settings = {"image_dir": folder / "images", "packs": ["fixed"], "packs_dir": folder / "packs"}
        with Service(folder, destinations=[mllp_destination("ehr", ehr.port)], **settings) as service:
            service.ehr, service.store = ehr, store
            yield service


def read_study(site, patient):
    image = radiograph(patient, patient)
    image.save_as(site.folder / "images" / patient)
    site.send_fhir(imaging_study(image.StudyInstanceUID, patient))
    site.await_results("Observation", patient, code="cad-finding")


def report(site, patient, text, **changes):
    site.send_mllp(chest_oru(text, patient, patient, **changes))
    site.settle()


def listed(site, patient, *options):
    lines = map(json.loads, site.command("second-look", "--json", *options).splitlines())
    return [line for line in lines if line["accession"] == patient]


def findings(site, patient):
    """Each open entry's, with whether the report denies it."""
    with site.store.read() as connection:
        entries = second_looks.listed(connection, dismissed=False, limit=100)
    return [(entry.finding, entry.denied) for entry in entries if entry.exam.accession == patient]


def test_the_list_follows_a_report_that_comes_after_the_reading(site):
    patient = unique("P")
    read_study(site, patient)
    report(site, patient, f"{CLEAR} No pleural effusion.")
    assert findings(site, patient) == [("effusion", True), ("nodule", False)]
    report(site, patient, "A small pleural effusion in the left lung base.", status="C", issued="2026010512")
    assert findings(site, patient) == [("nodule", False)]
    report(site, patient, "", status="X", issued="2026010513")
    assert findings(site, patient) == []


def test_a_dismissal_outlasts_a_correction_and_nothing_reaches_the_ehr(site):
    patient = unique("P")
    report(site, patient, CLEAR)
    read_study(site, patient)
    effusion, _ = listed(site, patient)
    assert (effusion["finding"], effusion["probability"], effusion["report"]) == ("effusion", 0.8, "is silent")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        site.command("second-look", "--dismiss", effusion["id"], "--dismiss", "0", "--reason", "Mistyped.")
    assert b"no entry 0" in refused.value.stderr
    site.command("second-look", "--dismiss", effusion["id"], "--reason", "Breast shadow.")
    report(site, patient, f"{CLEAR} Normal heart size.", status="C", issued="2026010512")
    assert findings(site, patient) == [("nodule", False)]
    (dismissed,) = listed(site, patient, "--dismissed")
    assert (dismissed["id"], dismissed["reason"]) == (effusion["id"], "Breast shadow.")
    assert delivered_so_far(site, site.ehr, patient) == []


FIRST = "Pulmonary fibrosis, emphysema and a hiatal hernia."
SECOND = "Emphysema and pulmonary fibrosis, with a hiatal hernia."


@pytest.fixture
def nearest(site):
    """A search by another node, which was running before any of the reports came."""
    similar = similar_reports(site.store, Mappings())
    similar.nearest("", "chest_xray")

    def search():
        site.settle()
        return similar.nearest("Possible emphysema, fibrosis and hernia.", "chest_xray", 100)

    return search


def test_the_examples_follow_a_report_and_hold_nothing_personal(site, nearest):
    patient, right = unique("P"), unique("P")
    before = nearest()
    report(site, patient, f"HISTORY: Cough.\nFINDINGS: {FIRST} Told Dr. Okonkwo on 5 January.")
    assert nearest()[0] == FIRST
    site.send_mllp(chest_oru(SECOND, right, patient, status="C", issued="2026010512"))
    assert set(nearest()) == {SECOND, *before}
    assert site.sql("select patient_key from examples where text like '%hernia%'") == [(f"HOSP|{right}",)]
    (site.folder / "draft.txt").write_text(FIRST)
    assert json.loads(site.command("similar", "draft.txt", "--json"))["examples"][0] == SECOND
    site.send_mllp(chest_oru("", right, patient, status="X", issued="2026010513"))
    assert nearest() == before
    counts = "select coalesce(sum(reports), 0) from example_tallies", "select count(*) from examples"
    assert site.sql(counts[0]) == site.sql(counts[1])


def test_only_signed_real_radiograph_reports_are_examples(site, nearest):
    patient = unique("P")
    site.send_mllp(chest_oru(FIRST, patient, unique("A"), status="P"))
    site.send_mllp(chest_oru(FIRST, patient, unique("A"), processing="T"))
    site.send_mllp(oru(FIRST, patient, unique("A")))
    site.send_mllp(mdm(f"EXAM: Chest radiograph\nFINDINGS: {FIRST}", patient, unique("N")))
    assert FIRST not in nearest()
