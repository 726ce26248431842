"""Zero-shot domain identification with a CLIP model: ChatCAD+, equation 1."""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from radrelay.imaging.domains import Domains
from radrelay.imaging.manifest import ZeroShotIdentifierSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.preprocess import Floats
from radrelay.onnx_models import Device, Session


class ZeroShot:
    """The prompts are embedded once, on opening, so a site's edits need no new export."""

    def __init__(self, pack: Pack, spec: ZeroShotIdentifierSpec, domains: Domains, device: Device) -> None:
        prompts = [(name, prompt) for name, domain in domains.domain.items() for prompt in domain.prompts]
        labelled: list[tuple[str | None, str]] = [*prompts, *((None, prompt) for prompt in domains.other_prompts)]
        self.classes: Sequence[str | None] = [name for name, _ in labelled]
        tokenizer = Tokenizer.from_str(pack.read(spec.tokenizer).decode())
        tower = Session(pack.read(spec.text_tower))
        ids = (np.array([tokenizer.encode(prompt).ids], np.int64) for _, prompt in labelled)
        vectors = [tower.run(tower.output_names, {tower.input_names[0]: each})[0][0] for each in ids]
        self._prompts = spec.logit_scale * np.stack([_unit(vector) for vector in vectors])
        self._network = Network(pack, spec, device)

    def logits(self, tensor: Floats) -> Floats:
        (vector,) = self._network.run(tensor).values()
        logits: Floats = self._prompts @ _unit(vector)
        return logits


def _unit(vector: Floats) -> Floats:
    scaled: Floats = vector / np.linalg.norm(vector)
    return scaled
