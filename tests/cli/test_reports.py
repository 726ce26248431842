import pytest

from tests.cli.in_process import runner
from tests.support.messages import oru


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    return runner(tmp_path, monkeypatch, capsys)


def test_label_gives_a_line_a_report_with_spans(run, tmp_path):
    (tmp_path / "report.hl7").write_text(oru("Possible lung mass."))
    done = run("label", "labels.jsonl", "report.hl7", "--json", labels='{"id": 7, "text": "Clear."}')
    mass = {"finding": "mass", "status": "possible", "start": 9, "end": 18, "text": "lung mass"}
    assert (done.status, done.lines) == (0, [{"id": 7, "findings": []}, {"id": "A1", "findings": [mass]}])
    assert "possible" in run("label", "report.hl7").out


def test_a_report_that_cannot_be_labelled_gives_no_line(run, tmp_path):
    (tmp_path / "long.txt").write_text("x " * 1_000_001)
    done = run("label", "long.txt", "absent.txt", "--json")
    assert (done.status, done.lines) == (1, [])
    assert "the limit is 2,000,000" in done.err
    assert "absent.txt: The file cannot be read" in done.err


def test_similar_needs_no_database(run, tmp_path):
    (tmp_path / "draft.txt").write_text("Possible osteoarthritis.")
    (line,) = run("similar", "draft.txt", "--domain", "knee_xray", "--count", "2", "--json").lines
    assert ["osteoarthritis" in example for example in line["examples"]] == [True, True]
    assert "no examples of elbow" in run("similar", "draft.txt", "--domain", "elbow").err
    assert not list(tmp_path.rglob("*.sqlite"))


@pytest.mark.parametrize("arguments", [("--dismiss", "1"), ("--dismiss", "1", "--reason", " "), ("--reason", "Seen.")])
def test_a_dismissal_needs_an_entry_and_a_reason(run, arguments):
    done = run("second-look", *arguments)
    assert (done.status, "together" in done.err) == (1, True)
