import json

import pytest

from tests.cli.in_process import runner
from tests.llm.faulty_server import Reply, serving

TEXT = "A part-solid 1.25 × 1 cm nodule in the right upper lobe. Two cysts in the lingula."
NODULE = {"lesion_type": "nodule", "count": 1, "size_mm": 12.5, "lobe": "RUL", "laterality": "right"}
CYSTS = {"lesion_type": "cyst", "count": 2, "lobe": "lingula", "laterality": "left"}


def labelled(nodule=(), **record):
    findings = [CYSTS, NODULE | {"solidity": "part-solid"} | dict(nodule)]
    return json.dumps({"id": "a", "text": TEXT, "findings": findings} | record, ensure_ascii=False) + "\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    run = runner(tmp_path, monkeypatch, capsys)
    return lambda labels, *options, **more: run("evaluate", "labels.jsonl", *options, labels=labels, **more)


def test_figures_counts_and_differences(run):
    labels = labelled({"size_mm": 13}) + labelled(id="b", text="The lungs are clear.", findings=[{"quote": "lungs"}])
    (line,) = run(labels, "--json", "--differences").lines
    assert line["fields"]["has_lesion"] == pytest.approx(
        {"precision": 1, "recall": 0.5, "f1": 2 / 3, "right": 1, "found": 1, "labelled": 2}
    )
    assert (line["fields"]["size_mm"]["f1"], line["fields"]["lobe"]["f1"], line["llm_calls"]["most"]) == (0, 1, 0)
    assert [list(difference.values())[:4] for difference in line["differences"]] == [
        ["a", "size_mm", 13, 12.5],
        ["b", "lesion", "present", None],
    ]
    table = [row.split() for row in run(labels, "--differences").out.splitlines()]
    assert ["has_lesion", "1.000", "0.500", "0.667", "1", "1", "2"] in table
    assert ["b", "lesion", "present", "lungs"] in table


def test_what_extract_prints_is_a_start_for_labels(tmp_path, monkeypatch, capsys):
    run = runner(tmp_path, monkeypatch, capsys)
    (extracted,) = run("extract", "labels.jsonl", "--json", labels=labelled()).lines
    (line,) = run("evaluate", "labels.jsonl", "--json", labels=json.dumps(extracted | {"text": TEXT})).lines
    assert {field["f1"] for field in line["fields"].values()} == {1, None}


@pytest.mark.parametrize(
    "labels",
    [
        pytest.param(labelled().encode("utf-8-sig"), id="BOM"),
        pytest.param(labelled().encode("utf-16"), id="UTF-16"),
        pytest.param(labelled().encode("cp1252"), id="Windows-1252"),
        pytest.param("\r\n \r\n" + labelled().replace("\n", "\r\n\r\n"), id="blank lines"),
        pytest.param(labelled({"lobe": " rul", "solidity": "Part Solid", "margin": ""}), id="typed values"),
        pytest.param(labelled({"size_mm": "12,5", "count": "1"}), id="numbers as strings"),
        pytest.param(labelled().replace('"findings"', '"Findings"').replace('"lobe"', '"LOBE"'), id="keys"),
        pytest.param(labelled(text=TEXT + "\u2028"), id="a line separator in the text"),
    ],
)
def test_a_file_as_people_save_it_scores_the_same(run, labels):
    assert run(labels, "--json").lines == run(labelled(), "--json").lines != []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (labelled({"lobe": "right upper"}), 'finding 2: lobe is "right upper", not one of RUL'),
        (labelled({"size_mm": "1.2 cm"}), 'size_mm is "1.2 cm"'),
        (labelled({"size_mm": "1,250"}), 'size_mm is "1,250"'),
        (labelled({"size_mm": float("nan")}), "size_mm is NaN"),
        (labelled({"count": True}), "count is true"),
        (labelled({"size": 12}), '"size" is not a field'),
        (labelled(findings=None), '"findings" must be a list'),
        (labelled(findings=["nodule"]), "finding 1: it must be a JSON object"),
        (labelled(text=None), '"text" must hold'),
        (labelled()[:-20], "not valid JSON"),
    ],
)
def test_a_fault_is_named_with_its_line_and_nothing_is_scored(run, line, cause):
    done = run(labelled() + "\n" + line)
    assert (done.status, done.out) == (1, "")
    assert "labels.jsonl: line 3: " in done.err and cause in done.err


@pytest.mark.parametrize(("labels", "cause"), [("\n", "no reports"), ("[{}]", "JSON Lines"), (None, "No such file")])
def test_a_file_that_is_no_labelled_set(run, labels, cause):
    done = run(labels)
    assert done.status == 1 and cause in done.err


def test_a_baseline_needs_an_llm(run):
    done = run(labelled(), "--method", "grammar", "--method", "rag")
    assert (done.status, done.out) == (1, "") and "RADRELAY_LLM_URL" in done.err


def test_a_failing_server_is_counted_for_each_method(run):
    with serving(Reply(status=500)) as llm:
        lines = run(labelled(), "--json", "--method", "default", "--method", "Few-Shot", llm=llm).lines
    assert [(line["method"], line["fields"]["size_mm"]["f1"]) for line in lines] == [("default", 1), ("few-shot", 0)]
    assert all(line["fallback_reasons"] == {"the LLM server answered HTTP 500": 1} for line in lines)
