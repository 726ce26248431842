"""`radrelay models` and `radrelay read`, as a site with a model of its own uses them."""

import json
import shutil
import socket

import numpy as np
import pytest
from huggingface_hub import constants
from PIL import Image
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from radrelay.demo.scenario import chest_radiograph
from tests.cli.in_process import runner
from tests.support.packs import QUADRANTS, constant, output, save_squares, write_pack


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    command = runner(tmp_path, monkeypatch, capsys)
    monkeypatch.setenv("RADRELAY_PACKS_DIR", str(tmp_path / "installed"))
    return command


def use(tmp_path, *packs):
    (tmp_path / "radrelay.toml").write_text(f"packs = {json.dumps(packs)}")


def states(run):
    return {line["name"]: line["state"] for line in run("models", "list", "--json").lines}


@pytest.fixture
def labelled(tmp_path):
    """The pack's logit runs from -10 to 10, and the truth follows a much flatter line."""
    random = np.random.default_rng(0)
    greys = random.integers(0, 256, 300) / 255
    present = random.random(len(greys)) < expit(0.25 * (20 * greys - 10) - 1.5)
    rows = [
        f"{save_squares(tmp_path / f'{index}.png', grey, 0, 0, 0).name},{int(has)},{int(index < 3)}"
        for index, (grey, has) in enumerate(zip(greys, present, strict=True))
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["file,Effusion,Mass", *rows]))
    write_pack(tmp_path / "own", outputs=[output(test=None), output("mass", 1)])
    return greys, present


def test_a_pack_from_a_folder_is_installed_listed_and_used_before_the_starter(run, tmp_path):
    write_pack(tmp_path / "own", outputs=[output("mass", regions=QUADRANTS, concept="own.mass")], identifies=False)
    installed = run("models", "install", "own")
    assert 'packs = ["own", "starter"]' in installed.out
    assert "sent as text, as codes.toml has no row for: own.mass" in installed.out
    shutil.rmtree(tmp_path / "own")
    assert states(run) == {"own": "installed", "starter": "in use"} | dict.fromkeys(
        ("biomedclip", "torchxrayvision"), "not installed"
    )
    use(tmp_path, "own", "starter")
    (line,) = run("read", str(chest_radiograph()), "--json").lines
    assert (line["domain"], line["model"], list(line["scores"])) == ("chest_xray", "own 1", ["mass"])


def test_an_installed_pack_is_replaced_only_when_asked_and_only_by_a_sound_one(run, tmp_path):
    run("models", "install", str(write_pack(tmp_path / "own")))
    write_pack(tmp_path / "own", outputs=[output("mass")])
    manifest = tmp_path / "installed" / "own" / "manifest.json"
    assert "--replace" in run("models", "install", "own").err
    write_pack(tmp_path / "own", outputs=[output("mass", 9)])
    assert run("models", "install", "own", "--replace").status == 1
    assert "effusion" in manifest.read_text()
    write_pack(tmp_path / "own", outputs=[output("mass")])
    assert run("models", "install", "own", "--replace").status == 0
    assert "effusion" not in manifest.read_text()


def test_the_starter_is_carried_to_a_machine_with_no_internet(run, tmp_path, monkeypatch):
    (expected,) = run("read", str(chest_radiograph()), "--json").lines
    assert run("models", "export", "starter", "carried").status == 0
    attempts = []
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    assert run("models", "install", "carried").status == 0
    assert run("read", str(chest_radiograph()), "--json").lines == [expected]
    assert not attempts


def test_an_export_never_overwrites(run, tmp_path):
    write_pack(tmp_path / "own")
    assert "new or empty" in run("models", "export", "starter", "own").err


def spoil_manifest(folder, old, new):
    path = folder / "manifest.json"
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "model.onnx").write_bytes(b"x"), "its SHA-256 is 2d71"),
        (lambda folder: (folder / "README.md").unlink(), "README.md cannot be opened"),
        (lambda folder: write_pack(folder, b"not a model"), "cannot be opened as an ONNX model"),
        (lambda folder: write_pack(folder, constant([1])), "the same scores"),
        (lambda folder: write_pack(folder, constant([np.nan])), "no valid score"),
        (lambda folder: write_pack(folder, domain="hand"), "has no domain hand"),
        (lambda folder: write_pack(folder, outputs=[output(), output("mass")]), "column 0 is used twice"),
        (lambda folder: spoil_manifest(folder, '"fit"', '"mean": [123.7], "fit"'), "by 255"),
        (lambda folder: spoil_manifest(folder, "threshold", "treshold"), "outputs.0.treshold"),
        (lambda folder: spoil_manifest(folder, '"model.onnx"', '"../model.onnx"'), "models.0.file"),
        (lambda folder: spoil_manifest(folder, '"name": "own"', '"name": ".."'), "wrong at name"),
        (lambda folder: spoil_manifest(folder, '"format": 1', '"format": 1,,'), "line 1"),
    ],
)
def test_a_faulty_pack_is_refused_with_its_cause(run, tmp_path, spoil, cause):
    spoil(write_pack(tmp_path / "own"))
    for command in ("check", "install"):
        refused = run("models", command, "own")
        assert refused.status == 1
        assert cause in refused.err
    assert "own" not in states(run)


@pytest.mark.parametrize(
    ("packs", "cause"), [(["stater"], "There is: starter, own"), (["own"], "identifies domains"), ([], "identifies")]
)
def test_a_wrong_list_of_packs_is_named(run, tmp_path, packs, cause):
    write_pack(tmp_path / "installed" / "own", identifies=False)
    use(tmp_path, *packs)
    assert cause in run("models", "check").err
    assert cause in run("read", "picture.png").err


def test_a_published_model_without_its_weights_says_so(run):
    assert "no weights at absent.pt" in run("models", "install", "torchxrayvision", "--weights", "absent.pt").err


def test_evaluate_agrees_with_scikit_learn(run, labelled):
    greys, present = labelled
    (line,) = run("models", "evaluate", "own", "labels.csv", "--mean", "Effusion", "--json").lines
    found = line["outputs"]["effusion"]
    assert found["auroc"] == line["mean"]["auroc"] == pytest.approx(roc_auc_score(present, greys))
    assert found["interval"][0] < found["auroc"] - 0.02 < found["auroc"] + 0.02 < found["interval"][1]
    assert found["sensitivity"] == pytest.approx((greys[present] > 0.5).mean())
    assert found["specificity"] == pytest.approx((greys[~present] < 0.5).mean())
    assert f"{found['auroc']:.3f}" in run("models", "evaluate", "own", "labels.csv").out


def test_calibrating_fits_the_sites_prevalence_and_leaves_a_rare_output_alone(run, tmp_path, labelled):
    greys, present = labelled
    assert run("models", "calibrate", "own", "labels.csv", "--name", "ours", "--specificity", "0.8").status == 0
    run("models", "install", "own")
    use(tmp_path, "ours", "own")
    lines = run("read", *(f"{index}.png" for index in range(len(greys))), "--json").lines
    assert np.mean([line["scores"]["effusion"] for line in lines]) == pytest.approx(present.mean(), abs=0.01)
    assert np.mean(["effusion" in line["flagged"] for line in np.array(lines)[~present]]) == pytest.approx(
        0.2, abs=0.02
    )
    assert lines[0]["scores"]["mass"] == pytest.approx(expit(-10), rel=0.01)
    assert lines[0]["not_assessed"] == []
    assert "Refitted: effusion." in (tmp_path / "installed" / "ours" / "README.md").read_text()
    assert "installed already" in run("models", "calibrate", "own", "labels.csv", "--name", "ours").err


def test_the_identifier_is_measured_with_declining_right_only_for_no_domain(run, tmp_path):
    write_pack(tmp_path / "own")
    labels = ["chest_xray", "Chest XRay", "fundus", "chest_lateral"]
    rows = [f"{save_squares(tmp_path / f'{index}.png', 0, 1, 0, 0).name},{label}" for index, label in enumerate(labels)]
    (tmp_path / "cut.png").touch()
    (tmp_path / "labels.csv").write_text("\n".join(["file,domain", *rows, "cut.png,non_medical"]))
    (line,) = run("models", "evaluate", "own", "labels.csv", "--json").lines
    assert (line["images"], line["right"], line["wrong_model"]) == (5, 3, 2)


@pytest.mark.parametrize(
    ("content", "cause"), [("file,effusion\nabsent.png,1", "line 2: there is no file"), ("file,x\na,1", "no column")]
)
def test_labels_that_cannot_be_used_are_refused(run, tmp_path, content, cause):
    write_pack(tmp_path / "own")
    (tmp_path / "labels.csv").write_text(content)
    assert cause in run("models", "evaluate", "own", "labels.csv").err


def test_read_saves_a_heat_map_for_each_flagged_finding_and_replaces_none(run, tmp_path):
    write_pack(tmp_path / "installed" / "own", outputs=[output(), output("mass", 1), output("nodule", 2)])
    use(tmp_path, "own")
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        save_squares(tmp_path / folder / "IM1.png", 1, 0, 1, 0)
    lines = run("read", "a", "b", "--heat-maps", "maps", "--json").lines
    names = [f"maps/IM1.png.{finding}{copy}.png" for copy in ("", ".2") for finding in ("effusion", "nodule")]
    assert [path for line in lines for path in line["heat_maps"]] == names
    assert all(Image.open(name).size == (1024, 1024) for name in names)
