"""Says which domain a picture belongs to, or declines."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from scipy.special import softmax

from radrelay.imaging.domains import Domains
from radrelay.imaging.manifest import HeadIdentifierSpec, IdentifierSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import Floats, prepare
from radrelay.imaging.zero_shot import ZeroShot
from radrelay.onnx_models import Device


class Classifier(Protocol):
    classes: Sequence[str | None]
    """The domain of each logit. Several may share one, and None is no domain."""

    network: Network

    def logits(self, tensor: Floats) -> Floats: ...


class Head:
    def __init__(self, pack: Pack, spec: HeadIdentifierSpec, device: Device) -> None:
        self.classes: Sequence[str | None] = spec.classes
        self.network = Network(pack, spec, device)
        self._name = spec.logits_tensor

    def logits(self, tensor: Floats) -> Floats:
        logits: Floats = self.network.run(tensor, [self._name])[self._name]
        if logits.shape != (len(self.classes),):
            raise self.network.mismatch(f"{self._name} has the shape {logits.shape} for {len(self.classes)} classes")
        return logits


class Identifier:
    def __init__(self, pack: Pack, spec: IdentifierSpec, domains: Domains, device: Device) -> None:
        self._spec = spec
        self._classifier: Classifier = (
            Head(pack, spec, device) if isinstance(spec, HeadIdentifierSpec) else ZeroShot(pack, spec, domains, device)
        )
        self.mode = self._classifier.network.mode

    def identify(self, picture: Picture) -> str | None:
        """None for a picture of no known domain, and when unsure."""
        probabilities = softmax(self._classifier.logits(prepare([picture], self._spec.input).tensor))
        by_domain: defaultdict[str | None, float] = defaultdict(float)
        for domain, probability in zip(self._classifier.classes, probabilities, strict=True):
            by_domain[domain] += probability
        likeliest = max(by_domain, key=by_domain.__getitem__)
        return likeliest if by_domain[likeliest] >= self._spec.min_confidence else None
