"""The identifier and the models in use. Of the packs listed, the first that has one for a job does that job."""

import threading
from collections.abc import Sequence

from radrelay.core.errors import ConfigurationError
from radrelay.imaging.domains import DOMAINS_FILE, Domains
from radrelay.imaging.identifiers import Identifier
from radrelay.imaging.manifest import HeadIdentifierSpec, ModelSpec
from radrelay.imaging.model import Model
from radrelay.imaging.packs import Pack
from radrelay.onnx_models import Device, require_device


class Lineup:
    """A network is opened when it is first needed. Threads may share a lineup."""

    def __init__(self, packs: Sequence[Pack], domains: Domains, device: Device) -> None:
        require_device(device)
        self.domains = domains
        self.specs: dict[str, ModelSpec] = {}
        self.pack_of: dict[str, Pack] = {}
        for pack in reversed(packs):
            self.specs |= {spec.domain: spec for spec in pack.manifest.models}
            self.pack_of |= {spec.domain: pack for spec in pack.manifest.models}
        identifiers = [(pack, pack.manifest.identifier) for pack in packs if pack.manifest.identifier]
        if not identifiers:
            raise ConfigurationError('No pack in the setting `packs` identifies domains. Add "starter" to its end.')
        self.identifier_pack, self._identifier_spec = identifiers[0]
        self._check_domains(packs[: packs.index(self.identifier_pack) + 1])
        # Twice the largest input, so that the decoder's shortcut cannot be seen after our own resizing.
        inputs = [spec.input for spec in (self._identifier_spec, *self.specs.values())]
        # A published model's own resizing is matched exactly, and so from every pixel.
        exact = any(each.interpolation == "gaussian" or each.eight_bit for each in inputs)
        self.least_side = None if exact else 2 * max(max(each.height, each.width) for each in inputs)
        self.device = device
        self._lock = threading.Lock()
        self._identifier: Identifier | None = None
        self._models: dict[str, Model] = {}

    def identifier(self) -> Identifier:
        with self._lock:
            if not self._identifier:
                self._identifier = Identifier(self.identifier_pack, self._identifier_spec, self.domains, self.device)
            return self._identifier

    def model(self, domain: str) -> Model:
        with self._lock:
            if domain not in self._models:
                self._models[domain] = Model(self.pack_of[domain], self.specs[domain], self.device)
            return self._models[domain]

    def open_all(self) -> None:
        self.identifier()
        for domain in self.specs:
            self.model(domain)

    def _check_domains(self, preferred: Sequence[Pack]) -> None:
        """A later pack's model for a domain that is never identified is merely not used."""
        spec = self._identifier_spec
        told_apart = set(filter(None, spec.classes)) if isinstance(spec, HeadIdentifierSpec) else {*self.domains.domain}
        if unlisted := (told_apart | self.specs.keys()) - self.domains.domain.keys():
            raise ConfigurationError(f"A pack names the domain {min(unlisted)}, which {DOMAINS_FILE} does not list.")
        wanted = {model.domain for pack in preferred for model in pack.manifest.models}
        for domain in self.specs.keys() - told_apart - wanted:
            del self.specs[domain], self.pack_of[domain]
        if unreachable := wanted - told_apart:
            raise ConfigurationError(
                f"A pack has a model for {min(unreachable)}, which the identifier of "
                f"{self.identifier_pack.manifest.name} does not know. List a zero-shot pack before it."
            )
