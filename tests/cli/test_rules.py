import json

import pytest

from tests.cli.in_process import runner
from tests.lesions.scripted import rules
from tests.llm.faulty_server import Reply, completion, serving

LABELS = json.dumps({"id": "a", "text": "A perifissural nodule.", "findings": [{"lesion_type": "nodule"}]})
RULE = ("perifissural", "A nodule along a fissure counts as a lung lesion.")
ANSWERS = ({"count": 1, "explanation": "One."}, {"lung": [], "non_lung": []}, rules(RULE), {"truthfulness": 3})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    return runner(tmp_path, monkeypatch, capsys)


def test_the_starting_rules_say_what_they_are(run):
    listed = run("rules", "list").out
    assert "model-written" in listed and "not graded" in listed


def test_learn_list_and_go_back(run):
    starting = run("rules", "list", "--json").lines
    with serving(*(completion(json.dumps(answer)) for answer in ANSWERS)) as llm:
        done = run("rules", "learn", "labels.jsonl", labels=LABELS, llm=llm)
        assert done.status == 0 and "Report 1 of 1 (a): 1 kept." in done.out and "Version 1 is in force" in done.out
        assert "no new version" in run("rules", "grade").out
        (extracted,) = run("evaluate", "labels.jsonl", "--json").lines
    assert extracted["producers"][1]["version"].startswith("1+")
    learned = run("rules", "list", "--json").lines
    assert [line["rule"] for line in learned] == [*(line["rule"] for line in starting), RULE[1]]
    assert not any(line["needs_grading"] for line in learned)

    assert "Version 2 is in force" in run("rules", "restore", "0").out
    assert run("rules", "list", "--json").lines == [line | {"version": 2} for line in starting]
    assert run("rules", "list", "--json", "--version", "1").lines == learned
    assert [line["in_force"] for line in run("rules", "versions", "--json").lines] == [False, False, True]
    assert "A copy of version 0." in run("rules", "versions").out


def test_a_run_in_which_the_server_fails_says_so_and_stores_nothing(run):
    with serving(Reply(status=500)) as llm:
        done = run("rules", "learn", "labels.jsonl", labels=LABELS, llm=llm)
    assert done.status == 1 and "HTTP 500" in done.out
    assert len(run("rules", "versions", "--json").lines) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["learn", "labels.jsonl"], "RADRELAY_LLM_URL"), (["restore", "4"], "no version 4")],
)
def test_refusals(run, arguments, cause):
    done = run("rules", *arguments, labels=LABELS)
    assert done.status == 1 and cause in done.err
