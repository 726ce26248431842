"""The library's own DenseNet-121, with random weights saved as the published ones were."""

import hashlib
import io
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from scipy.special import logit

from radrelay.core.codes import CodeBook
from radrelay.core.errors import ConfigurationError, RadrelayError
from radrelay.core.mappings import Mappings
from radrelay.imaging.files import open_file
from radrelay.imaging.model import Model
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import prepare
from radrelay.models.exports.__main__ import main
from radrelay.onnx_models import Session

pytestmark = pytest.mark.export

KINDS = ["MONOCHROME1", "12 bits", "wide", "tall", "small", "colour"]


@pytest.fixture(scope="module")
def lib():
    import torch
    import torchxrayvision as xrv

    from radrelay.models.exports import pickles, torchxrayvision

    return SimpleNamespace(torch=torch, xrv=xrv, pickles=pickles, export=torchxrayvision)


def their_input(lib, path):
    if Path(path).stem == "colour":
        image = lib.xrv.utils.normalize(np.asarray(Image.open(path)), 255).mean(axis=2)[None]
    else:
        image = lib.xrv.utils.load_image(str(path))
    return lib.torch.from_numpy(lib.xrv.datasets.XRayResizer(224)(lib.xrv.datasets.XRayCenterCrop()(image)))


def old_format(lib, saved):
    lib.torch.save(saved, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return file.getvalue()


@pytest.fixture(scope="module")
def weights(lib, samples):
    """Batch statistics come from the samples, and the logits straddle the operating points."""
    torch = lib.torch
    torch.manual_seed(0)
    network = lib.xrv.models.DenseNet()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            torch.nn.init.normal_(layer.bias, std=0.2)
    batch = torch.stack([their_input(lib, path) for path in samples.values()])
    with torch.no_grad():
        network.train()(batch)
        network.classifier.weight *= 10
        thresholds = torch.tensor(lib.xrv.models.model_urls["all"]["op_threshs"])
        network.classifier.bias += thresholds.logit() - network.eval()(batch).mean(dim=0)
    for layer in network.modules():
        del layer._non_persistent_buffers_set  # added to torch after the weights were published
    return old_format(lib, network)


@pytest.fixture(scope="module")
def theirs(lib, weights, tmp_path_factory):
    """Loaded by the library itself, operating points and all."""
    cache = tmp_path_factory.mktemp("xrv")
    (cache / "weights.pt").write_bytes(weights)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lib.xrv.models, "get_weights", lambda *_: cache / "weights.pt")
        return lib.xrv.models.DenseNet(weights="densenet121-res224-all")


def publish(lib, patch, publisher, content):
    publisher.replies[:] = [(200, content, {})]
    patch.setitem(lib.xrv.models.model_urls["all"], "weights_url", publisher.url)
    patch.setattr(lib.export, "SHA256", hashlib.sha256(content).hexdigest())


@pytest.fixture(scope="module")
def pack(lib, weights, publisher, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "torchxrayvision"
    with pytest.MonkeyPatch.context() as patch:
        publish(lib, patch, publisher, weights)
        main(["torchxrayvision", str(folder)])
    return Pack.at(folder)


@pytest.fixture(scope="module")
def model(pack):
    return Model(pack, pack.manifest.models[0], "cpu")


@pytest.mark.parametrize("kind", KINDS)
def test_scores_and_flags_are_the_librarys(lib, theirs, model, samples, kind, record_property):
    with lib.torch.no_grad():
        image = their_input(lib, samples[kind])[None]
        moved, logits = theirs(image)[0].numpy(), theirs.classifier(theirs.features2(image))[0].numpy()
    scores = model.read([open_file(Path(samples[kind]))[0]], None).scores
    difference = np.abs(logit([score.probability for score in scores]) - logits).max()
    record_property("difference", difference)
    assert difference < 2e-3
    flags = [score.probability >= score.threshold for score in scores]
    assert flags == list(moved >= 0.5)
    assert 0 < sum(flags) < 18


@pytest.mark.parametrize("side", [100, 224, 225, 700])
@pytest.mark.parametrize("levels", [(0, 256), (0, 60), (200, 256)], ids=["full", "dark", "bright"])
def test_the_input_is_the_librarys_to_the_edges(lib, tmp_path, side, levels):
    pixels = np.random.default_rng(0).integers(*levels, (side, side + 31), np.uint8)
    Image.fromarray(pixels).save(path := tmp_path / "noise.png")
    found = prepare([Picture.of(pixels / 255)], lib.export.INPUT).tensor
    assert np.abs(found - their_input(lib, path).numpy()).max() < 0.01


@pytest.mark.parametrize(
    "slip", [{"interpolation": "bilinear"}, {"values": "shown"}, {"fit": "squeeze"}, {"deviation": [1 / 2000]}], ids=str
)
def test_the_exports_own_check_catches_wrong_preprocessing(lib, pack, theirs, slip):
    spec = pack.manifest.models[0]

    def logits(image):
        return theirs.classifier(theirs.features2(image))

    with pytest.raises(RadrelayError, match="does not match its library"):
        lib.export._check(pack, spec.model_copy(update={"input": spec.input.model_copy(update=slip)}), logits)


def test_a_batch_gives_each_image_its_class_activation_maps(lib, pack, theirs, samples):
    batch = lib.torch.stack([their_input(lib, samples[kind]) for kind in ("wide", "tall", "small")])
    (heat,) = Session(pack.read(pack.manifest.models[0])).run(["heat"], {"image": batch.numpy()})
    with lib.torch.no_grad():
        maps = np.einsum("fc,nchw->nfhw", theirs.classifier.weight, theirs.features(batch).relu())
    assert heat.shape == (3, 18, 7, 7)
    assert np.abs(heat - (maps - maps.mean(axis=(2, 3), keepdims=True))).max() < 0.02 < heat.std()


def test_every_flagged_finding_has_somewhere_hot(model, samples):
    scores = model.read([open_file(samples["wide"])[0]], [(None, None)]).scores
    assert {np.max(score.heat_map.rows) for score in scores if score.flagged} == {100}


def test_outputs_have_our_names_codes_and_the_published_figures(pack):
    outputs, codes = {each.finding: each for each in pack.manifest.models[0].outputs}, CodeBook(Mappings())
    effusion = outputs["effusion"]
    assert (effusion.column, effusion.label, effusion.threshold) == (7, "pleural effusion", 0.103246614)
    assert outputs["pleural_thickening"].label == "pleural thickening"
    assert {name for name, each in outputs.items() if not each.assessed} == {"infiltration", "nodule"}
    uncoded = [name for name, each in outputs.items() if not codes.get(each.concept, each.label).codes]
    assert uncoded == ["enlarged_cardiomediastinum"]


def test_untrained_outputs_are_dropped(lib):
    rsna = lib.xrv.models.model_urls["rsna"]
    outputs = lib.export.trained_outputs(lib.xrv.models.DenseNet.targets, rsna["op_threshs"])
    assert [(each.column, each.finding) for each in outputs] == [(8, "pneumonia"), (16, "lung_opacity")]


def test_the_pack_has_a_card_and_no_path_of_this_machine(pack, weights):
    card = pack.card().decode()
    assert hashlib.sha256(weights).hexdigest() in card
    assert "| nodule | 0.0240 | 0.69 | NIH ChestX-ray14 | no |" in card
    for path in pack.folder.iterdir():
        assert not [part for part in (sys.prefix, "site-packages", '.py"') if part.encode() in path.read_bytes()]


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return exec, (f"open({str(self.path)!r}, 'w').close()",)


@pytest.mark.parametrize("place", ["header", "body"])
def test_a_pickle_that_would_run_code_is_refused_even_with_the_right_checksum(
    lib, publisher, tmp_path, monkeypatch, place
):
    payload = Touches(tmp_path / "ran")
    publish(lib, monkeypatch, publisher, pickle.dumps(payload, 2) if place == "header" else old_format(lib, payload))
    with pytest.raises(SystemExit, match=r"refused: it names \w+\.exec"):
        main(["torchxrayvision", str(tmp_path / "pack")])
    assert [path.name for path in tmp_path.rglob("*")] == ["pack"]


def test_an_archive_never_reaches_torch(lib):
    lib.torch.save({}, file := io.BytesIO())
    with pytest.raises(ConfigurationError, match="not in the published format"):
        lib.pickles.state_of(file.getvalue())


def test_other_weights_are_refused_as_the_operating_points_are_not_theirs(weights, tmp_path):
    (tmp_path / "other.pt").write_bytes(weights)
    with pytest.raises(SystemExit, match="not a whole copy"):
        main(["torchxrayvision", str(tmp_path / "pack"), "--weights", str(tmp_path / "other.pt")])
