"""A CLIP small enough to reason about: a picture's vector is its mean colour, and a prompt's the colours it names."""

import gc
import hashlib
import weakref

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers

from radrelay.core.errors import ConfigurationError
from radrelay.imaging.domains import Domain, Domains
from radrelay.imaging.identifiers import Identifier
from radrelay.imaging.manifest import Manifest, Preprocessing, ZeroShotIdentifierSpec
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.onnx_models import Session

# Of unlike lengths, which a cosine must ignore.
WORDS = {"?": (0, 0, 0), "red": (1, 0, 0), "crimson": (2, 0, 0), "green": (0, 50, 0), "blue": (0, 0, 1), "&": (0, 0, 1)}
RED, GREEN, BLUE, YELLOW = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0)


def graph(nodes, kind, **constants):
    inputs = [helper.make_tensor_value_info("in", kind, None)]
    outputs = [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)]
    tensors = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    made = helper.make_graph(nodes, "tower", inputs, outputs, tensors)
    return helper.make_model(made, ir_version=10, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def mean_over(source, axes):
    return helper.make_node("ReduceMean", [source], ["out"], axes=axes, keepdims=0)


def text_tower(table):
    nodes = [helper.make_node("Gather", ["table", "in"], ["words"]), mean_over("words", [1])]
    return graph(nodes, TensorProto.INT64, table=np.float32(table))


@pytest.fixture
def identifier(tmp_path):
    def written(name, content):
        (tmp_path / name).write_bytes(content)
        return {"file": name, "sha256": hashlib.sha256(content).hexdigest()}

    def build(prompts=None, other=("blue",), text=None, vocabulary=None, **fields):
        tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "?"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        spec = ZeroShotIdentifierSpec(
            kind="zero-shot",
            **written("image.onnx", graph([mean_over("in", [2, 3])], TensorProto.FLOAT)),
            text_tower=written("text.onnx", text or text_tower(list(WORDS.values()))),
            tokenizer=written("tokenizer.json", vocabulary or tokenizer.to_str().encode()),
            input=Preprocessing(channels=3, fit="squeeze", height=4, width=4),
            **{"logit_scale": 100, "min_confidence": 0.6} | fields,
        )
        prompts = prompts or {"fundus": ["a red picture"], "skin": ["green"]}
        listed = {name: Domain(prompts=each, modalities=[]) for name, each in prompts.items()}
        pack = Pack(tmp_path, Manifest(format=1, name="clip", version="1", licence="MIT", identifier=spec))
        return Identifier(pack, spec, Domains(other_prompts=other, domain=listed), "cpu")

    return build


def picture(colour):
    return Picture.of(np.linspace(0, 1, 16).reshape(4, 4, 1) * colour)


@pytest.mark.parametrize(
    ("colour", "domain"),
    [(RED, "fundus"), (GREEN, "skin"), ((0.1, 0.08, 0), "fundus"), (BLUE, None), (YELLOW, None)],
    ids=["red", "green", "dim and nearer red", "like another prompt", "between two"],
)
def test_a_picture_takes_the_domain_of_the_nearest_prompt_or_is_declined(identifier, colour, domain):
    assert identifier().identify(picture(colour)) == domain


def test_edited_prompts_need_no_new_pack(identifier):
    assert identifier({"sky": ["blue"]}, other=["red"]).identify(picture(BLUE)) == "sky"


def test_the_logit_scale_sets_the_confidence(identifier):
    assert identifier(logit_scale=0.1).identify(picture(RED)) is None


def test_a_domains_prompts_add_up_but_a_repeat_counts_once(identifier):
    assert identifier({"fundus": ["red", "crimson"], "skin": ["green"]}).identify(picture(YELLOW)) == "fundus"
    assert identifier({"fundus": ["red", "red"], "skin": ["green"]}).identify(picture(YELLOW)) is None


def test_a_picture_far_from_every_prompt_is_declined_however_sure_the_softmax(identifier):
    mostly_green = picture((0.3, 1, 0))
    assert identifier({"fundus": ["red"]}).identify(mostly_green) == "fundus"
    assert identifier({"fundus": ["red"]}, min_similarity=0.3).identify(mostly_green) is None


@pytest.mark.parametrize("colour", [RED, (0, 0, 0)])
def test_a_blank_picture_is_declined(identifier, colour):
    assert identifier().identify(Picture.of(np.full((4, 4, 3), colour))) is None


def test_html_entities_in_a_prompt_are_read_as_clip_reads_them(identifier):
    assert identifier({"sky": ["&amp;amp;"]}, other=["red"]).identify(picture(BLUE)) == "sky"


def test_the_text_tower_is_freed_before_the_image_tower_opens(identifier, monkeypatch):
    opened, alive, opening = [], [], Session.__init__

    def watched(session, *arguments, **options):
        alive.append(sum(each() is not None for each in opened))
        opened.append(weakref.ref(session))
        opening(session, *arguments, **options)

    monkeypatch.setattr(Session, "__init__", watched)
    gc.disable()
    try:
        identifier()
    finally:
        gc.enable()
    assert alive == [0, 0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"other": []}, "at least one entry in other_prompts"),
        ({"prompts": {"skin": []}}, "at least one entry in domain.skin.prompts"),
        ({"prompts": {"skin": ["no known word"]}}, "one valid vector for each prompt"),
        ({"text": b"not a graph"}, "text.onnx .* cannot embed"),
        ({"vocabulary": b"{}"}, "tokenizer.json .* cannot embed"),
        ({"text": text_tower([RED])}, "cannot embed"),
        ({"text": text_tower(np.ones((len(WORDS), 5)))}, r"gives \(3,\), and the text tower \(5,\)"),
    ],
)
def test_a_fault_in_the_pack_or_the_prompts_is_named(identifier, fault, message):
    with pytest.raises(ConfigurationError, match=message):
        identifier(**fault).identify(picture(RED))
