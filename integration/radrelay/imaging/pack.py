"""An opened model pack: one pass of the backbone, then linear heads for the domain and the chest findings."""

from importlib.resources.abc import Traversable

import numpy as np
import safetensors.numpy

from radrelay.core.producers import Producer
from radrelay.core.readings import Score
from radrelay.imaging.backbone import Backbone, Features, Floats
from radrelay.imaging.manifest import read_manifest

HEADS_FILE = "heads.safetensors"


def unit(values: Floats) -> Floats:
    scaled: Floats = values / (np.linalg.norm(values) or 1)
    return scaled


def layout(patches: Floats) -> Floats:
    """How the picture changes from side to side, as a unit vector.

    A frontal chest goes lung, mediastinum, lung; a lateral one, of much the same textures, does not.
    """
    return unit((patches - patches.mean(axis=1, keepdims=True)).ravel())


class Pack:
    def __init__(self, folder: Traversable) -> None:
        self.manifest = read_manifest(folder)
        self.producer = Producer(name=self.manifest.name, version=self.manifest.version, kind="image-model")
        self.backbone = Backbone(self.manifest.backbone, folder)
        stored = safetensors.numpy.load(folder.joinpath(HEADS_FILE).read_bytes())
        self._heads: dict[str, Floats] = {name: array.astype(np.float32) for name, array in stored.items()}

    def identify(self, features: Features) -> str | None:
        """None for a picture of no known domain, and when unsure."""
        logits = self._logits("domain", unit(features.summary))
        odds = np.exp(logits - logits.max())
        domain = [*self.manifest.domains, None][int(odds.argmax())]
        if odds.max() / odds.sum() < self.manifest.min_confidence:
            return None
        chest = self.manifest.chest
        if domain == chest.domain and layout(features.patches) @ self._heads["chest.layout"] < chest.min_layout_match:
            return None
        return domain

    def chest_scores(self, features: Features) -> tuple[Score, ...]:
        probabilities = 1 / (1 + np.exp(-self._logits("chest", features.regions)))
        return tuple(
            Score(output.finding, output.label, output.concept, float(probability), output.threshold, output.assessed)
            for output, probability in zip(self.manifest.chest.outputs, probabilities, strict=True)
        )

    def _logits(self, head: str, inputs: Floats) -> Floats:
        return self._heads[f"{head}.weight"] @ inputs + self._heads[f"{head}.bias"]
