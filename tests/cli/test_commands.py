import json
import os
import subprocess
import sys

import pytest
from PIL import Image

from radrelay.demo.scenario import chest_radiograph
from radrelay.demo.service import free_port
from tests.support.messages import TWO_NODULES, diagnostic_report, imaging_study, order, oru


@pytest.fixture
def run(tmp_path):
    def run(*arguments, files=None, **settings):
        for name, content in (files or {}).items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        environment = {name: value for name, value in os.environ.items() if not name.startswith("RADRELAY_")}
        environment |= {f"RADRELAY_{name.upper()}": str(value) for name, value in settings.items()}
        command = [sys.executable, "-m", "radrelay", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        assert "Traceback" not in done.stderr
        done.lines = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in arguments else None
        return done

    return run


def test_inspect_gives_a_line_a_message_in_order(run):
    files = {"batch": "FHS|^~\\&\r" + oru() + order("200", "A2") + "FTS|1\r", "s.json": json.dumps(imaging_study())}
    lines = run("inspect", *files, "--json", files=files).lines
    assert [
        [line[key] for key in ("file", "kind", "patient", "accession", "study_uid", "status")] for line in lines
    ] == [
        ["batch", "report", "100", "A1", None, "final"],
        ["batch", "study", "200", "A2", None, "ready"],
        ["s.json", "study", "100", None, "1.2.3", "ready"],
    ]
    assert lines[0]["text"] == TWO_NODULES


def test_extract_gives_the_same_findings_from_every_kind_of_file(run):
    record = json.dumps({"id": "r1", "text": TWO_NODULES})
    files = {
        "plain.txt": TWO_NODULES,
        "windows.txt": TWO_NODULES.replace("\n", "\r\n").encode("utf-16"),
        "report.hl7": oru(),
        "utf16.hl7": oru().encode("utf-16"),
        "report.json": json.dumps(diagnostic_report(), indent=2).encode("utf-8-sig"),
        "lines.jsonl": f"{record}\r\n\r\n{record}\r\n",
    }
    lines = run("extract", *files, "--json", files=files).lines
    assert [line["id"] for line in lines] == ["plain.txt", "windows.txt", "A1", "A1", "A1", "r1", "r1"]
    for line in lines:
        assert [(finding["size_mm"], finding["lobe"]) for finding in line["findings"]] == [(8, "RUL"), (4, "RUL")]


def test_a_report_that_was_not_read_never_looks_negative(run):
    files = {"a.jsonl": '{"id": 1, "text": "Clear lungs."}\n{"id": 2, "txet": "x"}\n{"id": 3', "empty.txt": ""}
    files["fenced.txt"] = f"```json\n{json.dumps(diagnostic_report(), indent=1)}\n```"
    done = run("extract", "missing.txt", *files, "--json", files=files)
    assert (done.returncode, [line["id"] for line in done.lines]) == (1, [1])
    assert all(cause in done.stderr for cause in ("No such file", "Record 2", "Line 3", "holds no text"))


def test_tables_keep_text_as_text(run):
    files = {"r.hl7": oru("An 8 mm nodule in the lingula.\x1b[2J", patient="[bold]1[/x]")}
    shown = run("inspect", "r.hl7", files=files).stdout
    assert "[bold]1[/x]" in shown
    assert "\x1b" not in shown
    assert "Nodule, lingula, 8 mm" in run("extract", "r.hl7").stdout


def test_read_scores_a_chest_and_nothing_else(run, tmp_path):
    Image.linear_gradient("L").save(tmp_path / "ramp.png")
    done = run("read", str(chest_radiograph()), "ramp.png", "junk.dcm", "--json", files={"junk.dcm": "junk"})
    chest, ramp, junk = done.lines
    assert (chest["domain"], len(chest["scores"])) == ("chest_xray", 14)
    assert (ramp["scores"], junk["scores"], done.returncode) == ({}, {}, 1)
    assert "not a negative result" in junk["report"]


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({"radrelay.toml": "mlp_port = 1"}, {}, "mlp_port"),
        ({"radrelay.toml": "http_port = = 1"}, {}, "line 1"),
        ({"radrelay.toml": "http_port = 1"}, {"http_port": "eighty"}, "http_port"),
        ({}, {"mllp_host": "0.0.0.0"}, "mllp_allow"),
        ({}, {"destinations": "ehr"}, "JSON"),
        ({"codes.toml": "[concepts]\nx = 1"}, {"mappings_dir": "."}, "codes.toml"),
    ],
)
def test_serve_names_a_wrong_setting_and_stops(run, files, settings, cause):
    done = run(
        "serve", files=files, **{"data_dir": "data", "http_port": free_port(), "mllp_port": free_port()} | settings
    )
    assert done.returncode == 1
    assert cause in done.stderr
