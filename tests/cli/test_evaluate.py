import json
import math
import shutil

import pytest
from pydicom.data import get_testdata_file

from radrelay.core.mappings import Mappings
from radrelay.reporting.drafting import Drafter
from tests.cli.in_process import runner
from tests.llm.faulty_server import Reply, serving
from tests.reporting.studies import image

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


SIGNED = "Cardiomegaly and a small pleural effusion. No edema."


def paired(**record):
    draft = Drafter(Mappings()).draft([image(cardiomegaly=0.95, mass=0.6, edema=0.1, effusion=0.3)]).text
    return json.dumps({"id": "a", "text": SIGNED, "draft": draft} | record) + "\n"


def test_a_draft_is_scored_on_its_claims_alone(run):
    (line,) = run(paired(), "--drafts", "--json", "--differences").lines
    assert line["clinical"] == {"precision": 0.5, "recall": 0.5, "f1": 0.5, "right": 1, "found": 2, "labelled": 2}
    assert line["differences"] == [
        {"id": "a", "finding": "effusion", "only_in": "signed"},
        {"id": "a", "finding": "mass", "only_in": "draft"},
    ]
    # One of "suspected cardiomegaly possible mass" is among the report's eight words.
    assert (line["bleu_1"], line["bleu_2"], line["rouge_l"]) == pytest.approx((math.exp(1 - 8 / 4) / 4, 0, 2 / 12))
    shown = run(paired(), "--drafts", "--differences").out
    assert "BLEU-1 0.092" in shown and "ROUGE-L 0.167" in shown
    assert ["a", "mass", "draft"] in [row.split() for row in shown.splitlines()]


def test_a_draft_from_elsewhere_is_scored_whole(run):
    labels = paired(draft=SIGNED.upper()).replace('"draft"', '"Draft"').replace("\n", "\r\n\r\n").encode("utf-16")
    (line,) = run(labels, "--drafts", "--json").lines
    assert (line["clinical"]["f1"], line["bleu_4"], line["rouge_l"]) == pytest.approx((1, 1, 1))


def test_images_are_drafted_as_read_drafts_them(tmp_path, monkeypatch, capsys):
    run = runner(tmp_path, monkeypatch, capsys)
    (tmp_path / "set").mkdir()
    shutil.copy(get_testdata_file("RG1_UNCR.dcm", download=False), tmp_path / "set/chest.dcm")
    (tmp_path / "set/broken.png").write_bytes(b"no picture")
    (read,) = run("read", "set/chest.dcm", "--json").lines
    assert read["scores"]
    (tmp_path / "set/pairs.jsonl").write_text(paired(draft=None, images=["chest.dcm", "broken.png"]))
    (from_images,) = run("evaluate", "--drafts", "--json", "set/pairs.jsonl").lines
    (from_text,) = run("evaluate", "--drafts", "--json", "labels.jsonl", labels=paired(draft=read["report"])).lines
    assert list(from_images["not_analysed"].values()) == [1]
    assert from_images | {"not_analysed": {}} == from_text


PAIR_FAULTS = {
    "no draft": ({"draft": None}, 'give either "draft"'),
    "both": ({"images": ["labels.jsonl"]}, 'give either "draft"'),
    "no report": ({"text": " "}, '"text" must hold the signed report'),
    "draft is no text": ({"draft": ["Possible mass."]}, '"draft" must hold'),
    "too long": ({"text": "x" * 100_001}, "more than 100,000 characters"),
    "no such image": ({"draft": None, "images": "gone.dcm"}, "no image file at gone.dcm"),
    "no file name": ({"draft": None, "images": [3]}, "list of file names"),
}


@pytest.mark.parametrize(("record", "cause"), PAIR_FAULTS.values(), ids=PAIR_FAULTS)
def test_a_faulty_pair_is_named_and_nothing_is_scored(run, record, cause):
    done = run(paired() + paired(**record), "--drafts")
    assert (done.status, done.out) == (1, "")
    assert "labels.jsonl: line 2: " in done.err and cause in done.err


def test_drafts_have_no_methods(run):
    done = run(paired(), "--drafts", "--method", "grammar")
    assert (done.status, done.out) == (2, "")
