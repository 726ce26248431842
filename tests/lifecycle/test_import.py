import json

import pytest

from radrelay.workflows import backfill
from radrelay.workflows.backfill import Backfill
from tests.cli.in_process import runner
from tests.support.messages import MRN_SYSTEM, adt, diagnostic_report, order, oru


def imported(relay, path, *messages, write_back=False):
    if messages:
        path.write_text("".join(m if isinstance(m, str) else json.dumps(m) + "\n" for m in messages), newline="")
    run = Backfill(relay.database, relay.settings, write_back=write_back, on_fault=pytest.fail)
    run.run([str(path)], lambda _: None)
    relay.deliver()
    return run.tally


def test_the_command_reads_a_folder_names_what_it_cannot_and_adds_nothing_the_second_time(
    tmp_path, monkeypatch, capsys
):
    radrelay, archive = runner(tmp_path, monkeypatch, capsys), tmp_path / "archive"
    (archive / "2026").mkdir(parents=True)
    messages = [
        oru(),
        oru(patient="", accession="A2"),
        order(),
        oru(accession="A3"),
        adt("A08", "9"),
        adt("A08", "100"),
    ]
    (archive / "2026" / "batch.hl7").write_text("".join(messages), newline="")
    (archive / "reports.ndjson").write_text(f"{json.dumps(diagnostic_report(patient='2', accession='A4'))}\n{{broken\n")
    (archive / "readme.txt").write_text("An 8 mm nodule.")
    first, second = (radrelay("import", "archive", "--json") for _ in range(2))
    counts = {"changes": 1, "ignored": 2, "unreadable": 3}
    assert (first.status, first.lines) == (1, [counts | {"reports": 3, "already_there": 0}])
    assert second.lines == [counts | {"reports": 0, "already_there": 3}]
    assert all(place in first.err for place in ("batch.hl7, item 2", "reports.ndjson, item 2", "readme.txt"))
    assert "no file or folder" in radrelay("import", "elsewhere").err
    assert "No destination" in radrelay("import", "archive", "--write-back").err


def test_nothing_is_written_back_whatever_happens_to_the_patient_later(relay, ids, tmp_path):
    old, new, _, accession = ids
    imported(
        relay, tmp_path / "a.hl7", oru(patient=old, accession=accession), oru(patient=old, accession=f"{accession}x")
    )
    relay.receive(
        adt("A08", old, name="NEWER^NAME"), adt("A40", new, old), oru("A 6 mm lung nodule.", new, f"{accession}2")
    )
    relay.receive(oru("", new, f"{accession}x", "X", "2026010513"))
    relay.deliver()
    assert sorted(result.backfilled for result in relay.results(new)) == [False, True]
    assert [revisions[-1].result.exam.accession for revisions in relay.ehr.about(new)] == [f"{accession}2"]
    assert relay.ehr.about(old) == []


@pytest.mark.parametrize("live", [{}, {"text": "A 9 mm lung nodule.", "status": "C", "issued": "2026010513"}])
def test_an_imported_report_that_then_comes_live_is_sent(relay, ids, tmp_path, live):
    who = {"patient": ids[0], "accession": ids[3]}
    imported(relay, tmp_path / "a.hl7", oru(**who))
    relay.receive(oru(**who, **live))
    relay.deliver()
    ((revision,),) = relay.ehr.about(ids[0])
    assert (len(revision.result.observations), revision.result.backfilled) == (1 if live else 2, False)


def test_writing_back_can_be_asked_for_later_and_sends_each_once(relay, ids, tmp_path):
    patient, _, _, accession = ids
    relay.receive(oru(patient=patient, accession=f"{accession}live"))
    imported(relay, tmp_path / "a.hl7", *(oru(patient=patient, accession=accession + end) for end in ("", "live")))
    assert len(relay.ehr.about(patient)) == 1
    for _ in range(2):
        imported(relay, tmp_path / "a.hl7", write_back=True)
    assert [[revision.result.backfilled for revision in sent] for sent in relay.ehr.about(patient)] == [[False], [True]]


def test_a_bulk_export_whose_patients_come_first(relay, ids, tmp_path):
    patient, _, _, accession = ids
    person = {"resourceType": "Patient", "id": accession, "identifier": [{"system": MRN_SYSTEM, "value": patient}]}
    report = diagnostic_report(accession=accession, subject={"reference": f"Patient/{accession}"})
    imported(relay, tmp_path / "a.ndjson", person, report)
    assert relay.sizes(f"HOSP|{patient}") == [4, 8]


@pytest.mark.parametrize("finisher", ["the next import", "the service"])
def test_a_batch_that_was_cut_off_is_finished(relay, ids, tmp_path, monkeypatch, finisher):
    patient, _, _, accession = ids
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backfill.Reconciler, "after", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        imported(relay, tmp_path / "a.hl7", oru(patient=patient, accession=accession))
    assert relay.sizes(patient) == []
    if finisher == "the service":
        relay.work_off()
    else:
        assert imported(relay, tmp_path / "a.hl7")["already_there"] == 1
    relay.deliver()
    assert (relay.sizes(patient), relay.ehr.about(patient)) == ([4, 8], [])
