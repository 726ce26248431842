"""BiomedCLIP's architecture with random weights, laid out as the hub's cache would hold it."""

import json
import math
import shutil
import string
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from tokenizers import Tokenizer

from radrelay.core.errors import RadrelayError
from radrelay.imaging.domains import Domain, Domains
from radrelay.imaging.files import open_file
from radrelay.imaging.packs import Pack
from radrelay.imaging.preprocess import prepare
from radrelay.imaging.zero_shot import ZeroShot
from radrelay.models.exports.__main__ import main
from radrelay.onnx_models import Session

pytestmark = pytest.mark.export

KINDS = ["MONOCHROME1", "12 bits", "wide", "tall", "small", "colour"]
PROMPTS = ["this is a photo of a chest X-ray", "Knee MRI", "a patient’s ﬁbula"]
LETTERS = [*string.ascii_lowercase, *string.digits]
VOCABULARY = [
    *("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "this", "is", "photo", "of", "chest", "ray", "knee"),
    *string.punctuation,
    *LETTERS,
    *(f"##{letter}" for letter in LETTERS),
]


@pytest.fixture(scope="module")
def lib(tmp_path_factory):
    import huggingface_hub
    import open_clip
    import torch

    from radrelay.models.exports import biomedclip

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(cache := tmp_path_factory.mktemp("hub")))
        yield SimpleNamespace(torch=torch, open_clip=open_clip, export=biomedclip, cache=cache)
    shutil.rmtree(cache)


def snapshot(lib, source):
    repository = lib.cache / f"models--{source.repository.replace('/', '--')}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text(source.revision)
    (folder := repository / "snapshots" / source.revision).mkdir(parents=True)
    return folder


@pytest.fixture(scope="module")
def published(lib):
    """The two repositories' folders."""
    torch, name = lib.torch, lib.export.BERT.repository
    clip, bert = snapshot(lib, lib.export.CLIP), snapshot(lib, lib.export.BERT)
    # BERT-base, with weights wide enough for prompts to differ.
    (bert / "config.json").write_text(json.dumps({"model_type": "bert", "initializer_range": 0.05}))
    (bert / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    (bert / "vocab.txt").write_text("\n".join(VOCABULARY))
    vision = {"timm_model_name": "vit_base_patch16_224", "timm_pool": "", "timm_proj": "linear", "image_size": 224}
    text = {
        "hf_model_name": name,
        "hf_tokenizer_name": name,
        "hf_proj_type": "mlp",
        "hf_pooler_type": "cls_last_hidden_state_pooler",
        "context_length": 256,
    }
    config = {
        "model_cfg": {"embed_dim": 512, "vision_cfg": vision, "text_cfg": text},
        # Not open_clip's defaults, which the real ones equal, so that reading them is tested.
        "preprocess_cfg": {"mean": [0.45, 0.5, 0.4], "std": [0.25, 0.3, 0.27]},
    }
    (clip / "open_clip_config.json").write_text(json.dumps(config))
    torch.manual_seed(0)
    network = lib.open_clip.CustomTextCLIP(
        512, vision, text | {"hf_model_pretrained": False}, init_logit_scale=math.log(85)
    )
    # transformers used to save this buffer.
    old = {"text.transformer.embeddings.position_ids": torch.arange(512)[None]}
    torch.save(network.state_dict() | old, clip / "open_clip_pytorch_model.bin")
    return clip, bert


@pytest.fixture(scope="module")
def theirs(lib, published):
    """Loaded as the model's authors say."""
    name = f"hf-hub:{lib.export.CLIP.repository}"
    clip, transform = lib.open_clip.create_model_from_pretrained(name)
    tokenizer = lib.open_clip.get_tokenizer(name)
    with lib.torch.no_grad():
        prompts = clip.eval().encode_text(tokenizer(PROMPTS), normalize=True)
    return SimpleNamespace(clip=clip, transform=transform, tokenizer=tokenizer, prompts=prompts)


@pytest.fixture(scope="module")
def pack(published, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs") / "biomedclip"
    main(["biomedclip", str(folder)])
    yield Pack.at(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def zero_shot(pack):
    domains = Domains(other_prompts=PROMPTS[1:], domain={"chest_xray": Domain(prompts=PROMPTS[:1], modalities=[])})
    # Random towers give negative cosines, which the floor would hide.
    return ZeroShot(pack, pack.manifest.identifier.model_copy(update={"min_similarity": -1}), domains, "cpu")


@pytest.mark.parametrize("kind", KINDS)
def test_logits_are_open_clips(lib, theirs, pack, zero_shot, samples, kind, record_property):
    path = Path(samples[kind])
    picture, _ = open_file(path)
    # open_clip reads no DICOM, so it gets what a viewer would save.
    image = Image.open(path) if path.suffix == ".png" else Image.fromarray(np.rint(picture.shown * 255).astype("u1"))
    with lib.torch.no_grad():
        vector = theirs.clip.encode_image(theirs.transform(image)[None], normalize=True)[0]
        expected = (theirs.clip.logit_scale.exp() * theirs.prompts @ vector).numpy()
    difference = np.abs(
        zero_shot.logits(prepare([picture], pack.manifest.identifier.input).tensor)[:-1] - expected
    ).max()
    record_property("difference", difference)
    assert difference < 2e-3
    assert np.ptp(expected) > 0.5


def test_the_exports_own_check_catches_cropping_before_resizing(lib, theirs, pack):
    spec = pack.manifest.identifier
    slipped = spec.model_copy(update={"input": spec.input.model_copy(update={"fit": "crop"})})
    with pytest.raises(RadrelayError, match="does not match its library"):
        lib.export._check(pack, slipped, theirs.clip, theirs.tokenizer)


@pytest.mark.parametrize(
    "text",
    ["  Chest\tX-ray\n", "“ﬂuid” in a patient’s knee", "ＣＴ　１２", "Röntgen, Ro\u0308ntgen", "knee " * 300],
    ids=ascii,
)
def test_the_tokenizer_file_cleans_and_truncates_as_open_clip_does(theirs, pack, text):
    ids = Tokenizer.from_file(str(pack.folder / "tokenizer.json")).encode(text).ids
    assert ids == [each for each in theirs.tokenizer(text)[0].tolist() if each != 0]
    assert VOCABULARY.index("[UNK]") not in ids


def test_the_text_tower_takes_a_padded_batch(theirs, pack):
    ids = np.array(
        [each.ids for each in Tokenizer.from_file(str(pack.folder / "tokenizer.json")).encode_batch(PROMPTS)]
    )
    (vectors,) = Session((pack.folder / "text.onnx").read_bytes()).run(["vector"], {"ids": ids})
    assert (ids == 0).any()
    assert vectors / np.linalg.norm(vectors, axis=1, keepdims=True) == pytest.approx(theirs.prompts.numpy(), abs=1e-4)


def test_the_pack_has_a_card_and_no_path_of_this_machine(lib, pack):
    assert "research only" in pack.card().decode()
    assert pack.manifest.identifier.logit_scale == pytest.approx(85)
    for content in map(Path.read_bytes, pack.folder.iterdir()):
        assert not [part for part in (sys.prefix, "site-packages", str(lib.cache)) if part.encode() in content]


@pytest.fixture
def copy(published, tmp_path):
    """Both repositories' files in one folder, as for a machine with no internet."""
    (folder := tmp_path / "copy").mkdir()
    for path in (path for each in published for path in each.iterdir()):
        (folder / path.name).symlink_to(path)
    return folder


def fails(tmp_path, message, *options):
    with pytest.raises(SystemExit, match=message):
        main(["biomedclip", str(tmp_path / "pack"), *map(str, options)])
    assert not any((tmp_path / "pack").iterdir())


@pytest.fixture
def no_hub(lib, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))


def test_a_local_folder_needs_no_hub_and_a_failed_check_leaves_no_pack(lib, copy, no_hub, tmp_path, monkeypatch):
    monkeypatch.setattr(lib.export, "onnx_graph", lambda *_: b"not a graph")
    fails(tmp_path, "cannot embed the prompts", "--weights", copy / "open_clip_pytorch_model.bin")


def test_a_hub_out_of_reach_is_named(no_hub, tmp_path):
    fails(tmp_path, "could not be downloaded .* --weights")


def test_a_missing_file_is_named_with_its_repository(copy, tmp_path):
    (copy / "vocab.txt").unlink()
    fails(tmp_path, r"lacks vocab\.txt from .*BiomedBERT", "--weights", copy)


def test_damaged_weights_never_leave_random_ones_in_place(copy, tmp_path):
    path = copy / "open_clip_pytorch_model.bin"
    with path.open("rb") as file:
        start = file.read(10_000)
    path.unlink()
    path.write_bytes(start)
    fails(tmp_path, "is damaged", "--weights", copy)
