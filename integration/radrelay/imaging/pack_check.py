"""Tries a pack as the service would use it, on made-up pictures."""

from collections.abc import Iterator

import numpy as np

from radrelay.core.codes import CodeBook
from radrelay.core.errors import ConfigurationError, MalformedInputError
from radrelay.core.mappings import Mappings
from radrelay.imaging.domains import DOMAINS_FILE, read_domains
from radrelay.imaging.identifiers import Identifier
from radrelay.imaging.manifest import MIN_REPORTED_AUROC, MIN_TEST_POSITIVES, ModelSpec
from radrelay.imaging.model import Model
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.onnx_models import Device, image_like

_SIDE = 256


def check_pack(pack: Pack, mappings: Mappings, device: Device) -> Iterator[str]:
    """A line for each thing tried or worth knowing. Raises ConfigurationError at the first fault."""
    pack.card()
    domains, codes = read_domains(mappings), CodeBook(mappings)
    pictures = [Picture.of(image) for image in image_like((_SIDE, _SIDE))]
    if pack.manifest.identifier:
        identifier = Identifier(pack, pack.manifest.identifier, domains, device)
        identifier.identify(pictures[0])
        yield f"identifier: runs ({identifier.mode})."
    for spec in pack.manifest.models:
        if spec.domain not in domains.domain:
            raise ConfigurationError(
                f"{DOMAINS_FILE} has no domain {spec.domain}. It has: {', '.join(domains.domain)}."
            )
        yield f"{spec.domain}: runs ({_try_model(pack, spec, pictures, device)})."
        if weak := [output.finding for output in spec.outputs if not output.assessed]:
            yield (
                f"{spec.domain}: not reported, for want of a test AUROC of {MIN_REPORTED_AUROC:.2f} "
                f"on {MIN_TEST_POSITIVES} positives: {', '.join(weak)}."
            )
        if uncoded := [output.concept for output in spec.outputs if not codes.get(output.concept, "").codes]:
            yield f"{spec.domain}: sent as text, as codes.toml has no row for: {', '.join(uncoded)}."


def _try_model(pack: Pack, spec: ModelSpec, pictures: list[Picture], device: Device) -> str:
    # Made-up pictures would be turned away, and would leave most outputs unflagged.
    gate = spec.gate and spec.gate.model_copy(update={"minimum": -np.inf})
    model = Model(pack, spec.model_copy(update={"gate": gate, "aspect": None}), device)
    try:
        readings = [model.read([picture], None) for picture in pictures]
    except MalformedInputError as error:
        raise ConfigurationError(f"The {spec.domain} model fails on an ordinary picture: {error}.") from error
    if not all(reading.scores for reading in readings):
        raise ConfigurationError(f"The gate of the {spec.domain} model gives no valid number.")
    if len({reading.scores for reading in readings}) == 1:
        raise ConfigurationError(
            f"The {spec.domain} model gives different pictures the same scores. Check `mean` and `deviation`."
        )
    return model.mode
