"""The `biomedclip` pack: a zero-shot domain identifier."""

import hashlib
import json
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import open_clip
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from tokenizers import Tokenizer, normalizers

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.core.mappings import Mappings
from radrelay.imaging.domains import read_domains
from radrelay.imaging.manifest import Manifest, Preprocessing, ZeroShotIdentifierSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import prepare
from radrelay.imaging.zero_shot import embed_prompts

from .parity import check_parity
from .writing import finish, onnx_graph, write_file


class Source(NamedTuple):
    repository: str
    revision: str
    files: tuple[str, ...]


_CONFIG, _WEIGHTS = "open_clip_config.json", "open_clip_pytorch_model.bin"
CLIP = Source(
    "microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224",
    "9f341de24bfb00180f1b847274256e9b65a3a32e",
    (_CONFIG, _WEIGHTS),
)
# The text tower's shape and vocabulary. Its weights are in the file above.
BERT = Source(
    "microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract",
    "d673b8835373c6fa116d6d8006b33d48734e305d",
    ("config.json", "tokenizer_config.json", "vocab.txt"),
)

_MIN_CONFIDENCE = 0.9
_FITS = {"shortest": "resize-crop", "squash": "squeeze"}
# Where the characters that open_clip's cleaning respells lie: quotes, ligatures and full-width forms.
_RESPELLED_BLOCKS = (range(0x80, 0x300), range(0x2000, 0x2070), range(0xFB00, 0xFB07), range(0xFF00, 0xFFF0))
_AWKWARD_PROMPTS = ("A  patient’s ﬁbula &amp;\ttibia, Röntgen", "chest X-ray " * 200)


def export(folder: Path, weights: Path | None) -> None:
    clip_folder, bert_folder = _folder_with(CLIP, weights), _folder_with(BERT, weights)
    clip, tokenizer = _load(clip_folder, bert_folder)
    image_input = _preprocessing(clip.visual.preprocess_cfg)
    images = torch.zeros(2, image_input.channels, image_input.height, image_input.width)
    image_tower = write_file(
        folder,
        "image.onnx",
        onnx_graph(clip.visual, lambda image: clip.visual(image), images, ["image", "vector"], {0: None}),
    )
    ids, free_axes = tokenizer(_AWKWARD_PROMPTS)[:, :8], {0: None, 1: tokenizer.context_length}
    text_tower = write_file(
        folder, "text.onnx", onnx_graph(clip.text, lambda ids: clip.text(ids), ids, ["ids", "vector"], free_axes)
    )
    spec = ZeroShotIdentifierSpec(
        **image_tower.model_dump(),
        kind="zero-shot",
        input=image_input,
        text_tower=text_tower,
        tokenizer=write_file(folder, "tokenizer.json", _standalone(tokenizer).to_str().encode()),
        logit_scale=clip.logit_scale.exp().item(),
        min_confidence=_MIN_CONFIDENCE,
    )
    with (clip_folder / _WEIGHTS).open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    licence = "MIT; its authors intend it for research only"
    pack = Pack(folder, Manifest(format=1, name="biomedclip", version=sha256[:12], licence=licence, identifier=spec))
    finish(
        pack,
        repository=CLIP.repository,
        origin="a local folder" if weights else f"revision `{CLIP.revision}`",
        sha256=sha256,
        library=version("open_clip_torch"),
        difference=f"{_check(pack, spec, clip, tokenizer):.1e}",
        min_confidence=str(_MIN_CONFIDENCE),
    )


def _folder_with(source: Source, copy: Path | None) -> Path:
    if copy and copy.is_file() and copy.name != _WEIGHTS:
        raise ConfigurationError(f"--weights takes {_WEIGHTS} or the folder that holds it, not {copy}.")
    folder = (copy if copy.is_dir() else copy.parent) if copy else _download(source)
    if missing := [name for name in source.files if not (folder / name).is_file()]:
        raise ConfigurationError(f"{folder} lacks {', '.join(missing)} from huggingface.co/{source.repository}.")
    return folder


def _download(source: Source) -> Path:
    try:
        return Path(snapshot_download(source.repository, revision=source.revision, allow_patterns=list(source.files)))
    except Exception as error:  # the hub's client lets through the errors of several transports
        raise TemporaryError(
            f"{source.repository} could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Fetch it elsewhere and pass its folder as --weights."
        ) from error


def _load(clip_folder: Path, bert_folder: Path) -> tuple[Any, Any]:
    """Left to itself, open_clip asks the hub for the text tower, and keeps random weights if a download fails."""
    text = json.loads((clip_folder / _CONFIG).read_bytes())["model_cfg"]["text_cfg"]
    local_text = text | {"hf_model_name": str(bert_folder), "hf_model_pretrained": False}
    clip = open_clip.create_model(f"local-dir:{clip_folder}", load_weights=False, text_cfg=local_text)
    try:
        open_clip.load_checkpoint(clip, str(clip_folder / _WEIGHTS), strict=True, weights_only=True)
    except Exception as error:  # torch's advice here is to load the file unsafely
        raise ConfigurationError(
            f"{clip_folder / _WEIGHTS} is damaged, or holds something other than BiomedCLIP's tensors."
        ) from error
    options = text.get("tokenizer_kwargs", {}) | {"trust_remote_code": False}
    return clip.eval(), open_clip.tokenizer.HFTokenizer(str(bert_folder), text["context_length"], **options)


def _preprocessing(config: dict[str, Any]) -> Preprocessing:
    _, height, width = open_clip.transform.PreprocessCfg(**config).input_size
    return Preprocessing.model_validate(
        {
            "channels": 3,
            "eight_bit": True,
            "fit": _FITS.get(config["resize_mode"], config["resize_mode"]),
            "height": height,
            "width": width,
            "interpolation": config["interpolation"],
            "mean": config["mean"],
            "deviation": config["std"],
        }
    )


def _standalone(theirs: Any) -> Tokenizer:
    """open_clip's cleaning, truncation and padding, in a file that needs only the `tokenizers` library."""
    tokenizer: Tokenizer = Tokenizer.from_str(theirs.tokenizer.backend_tokenizer.to_str())
    respelled = {each: theirs.clean_fn(f"0{each}0")[1:-1] for each in map(chr, chain(*_RESPELLED_BLOCKS))}
    replacements = [normalizers.Replace(old, new) for old, new in respelled.items() if old != new]
    tokenizer.normalizer = normalizers.Sequence([*replacements, normalizers.NFC(), tokenizer.normalizer])
    tokenizer.enable_truncation(theirs.context_length)
    # Only to the longest of a batch: the tower masks padding out, so filling the whole context just costs time.
    tokenizer.enable_padding(pad_id=theirs.tokenizer.pad_token_id, pad_token=theirs.tokenizer.pad_token)
    return tokenizer


def _check(pack: Pack, spec: ZeroShotIdentifierSpec, clip: Any, tokenizer: Any) -> float:
    prompts = [*read_domains(Mappings()).domain["chest_xray"].prompts, *_AWKWARD_PROMPTS]
    transform = open_clip.transform.image_transform_v2(
        open_clip.transform.PreprocessCfg(**clip.visual.preprocess_cfg), is_train=False
    )
    with torch.no_grad():
        their_prompts = clip.logit_scale.exp() * clip.encode_text(tokenizer(prompts), normalize=True)
    our_prompts = spec.logit_scale * embed_prompts(pack, spec, prompts)
    network = Network(pack, spec, "cpu")

    def theirs(path: Path) -> Any:
        with torch.no_grad():
            return (their_prompts @ clip.encode_image(transform(Image.open(path))[None], normalize=True)[0]).numpy()

    def ours(picture: Picture) -> Any:
        vector = network.run(prepare([picture], spec.input).tensor)["vector"]
        return our_prompts @ vector / (vector @ vector) ** 0.5

    return check_parity(theirs, ours, dicom=False)
