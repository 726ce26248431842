"""Zero-shot domain identification with a CLIP model: ChatCAD+, equation 1."""

import html
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from radrelay.core.errors import ConfigurationError
from radrelay.imaging.domains import DOMAINS_FILE, Domains
from radrelay.imaging.manifest import ZeroShotIdentifierSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.preprocess import Floats
from radrelay.onnx_models import Device, Session

_BLANK_CONTRAST = 2 / 255


class ZeroShot:
    """The prompts are embedded once, on opening, so a site's edits need no new export.

    A softmax always picks something. So the domains' prompts compete with those of other pictures, and with one last
    class that stands for no prompt at all.
    """

    def __init__(self, pack: Pack, spec: ZeroShotIdentifierSpec, domains: Domains, device: Device) -> None:
        labelled = _labelled_prompts(domains)
        self.classes: Sequence[str | None] = [*(name for name, _ in labelled), None]
        self._spec = spec
        # First, so that the two towers are never in memory together.
        self._prompts = embed_prompts(pack, spec, [prompt for _, prompt in labelled])
        self.network = Network(pack, spec, device)

    def logits(self, tensor: Floats) -> Floats:
        vector = next(iter(self.network.run(tensor).values()))
        if vector.shape != self._prompts.shape[1:]:
            raise self.network.mismatch(f"it gives {vector.shape}, and the text tower {self._prompts.shape[1:]}")
        cosines = self._prompts @ vector / (np.linalg.norm(vector) or 1)
        contrast = np.ptp(tensor, axis=(-2, -1)).T * self._spec.input.deviation
        matches = cosines.max() > self._spec.min_similarity and contrast.max() > _BLANK_CONTRAST
        logits = np.full(len(self.classes), -np.inf, np.float32)
        if matches:
            logits[:-1] = self._spec.logit_scale * cosines
        else:
            logits[-1] = 0
        return logits


def _labelled_prompts(domains: Domains) -> list[tuple[str | None, str]]:
    groups: dict[str | None, list[str]] = {name: domain.prompts for name, domain in domains.domain.items()}
    groups[None] = domains.other_prompts
    for name, prompts in groups.items():
        if not prompts:
            key = f"domain.{name}.prompts" if name else "other_prompts"
            raise ConfigurationError(f"A zero-shot identifier needs at least one entry in {key} of {DOMAINS_FILE}.")
    # A repeated prompt would count twice for its domain.
    return [(name, prompt) for name, prompts in groups.items() for prompt in dict.fromkeys(prompts)]


def embed_prompts(pack: Pack, spec: ZeroShotIdentifierSpec, prompts: Sequence[str]) -> Floats:
    """A unit vector for each. The text tower is open only during the call."""
    vocabulary, graph = pack.read(spec.tokenizer), pack.read(spec.text_tower)
    named = f"{spec.tokenizer.file} and {spec.text_tower.file} in {pack.folder}"
    try:
        tokenizer, tower = Tokenizer.from_buffer(vocabulary), Session(graph)
        # CLIP's text cleaning unescapes twice, which a tokenizer's file cannot express.
        ids = (np.array([tokenizer.encode(html.unescape(html.unescape(each))).ids], np.int64) for each in prompts)
        vectors = np.concatenate([tower.run(tower.output_names[:1], {tower.input_names[0]: each})[0] for each in ids])
    except Exception as error:  # neither library's errors share a base
        raise ConfigurationError(f"{named} cannot embed the prompts: {error}") from error
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    if lengths.shape != (len(prompts), 1) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ConfigurationError(f"{named} do not give one valid vector for each prompt.")
    units: Floats = vectors / lengths
    return units
