"""A CAD model, opened: from pictures of its domain to a reading."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from radrelay.core.errors import MalformedInputError
from radrelay.core.readings import Reading
from radrelay.imaging.heat import Source, heat_map, occlusion, own_heat
from radrelay.imaging.manifest import ModelSpec
from radrelay.imaging.network import Network
from radrelay.imaging.packs import Pack
from radrelay.imaging.pixels import Picture
from radrelay.imaging.preprocess import Floats, prepare
from radrelay.imaging.scores import Logits, log_odds, score
from radrelay.onnx_models import Device

_LEAST_PROBABILITY = 1e-12
_INVALID = "the model gave no valid score"


class Model:
    def __init__(self, pack: Pack, spec: ModelSpec, device: Device) -> None:
        self._spec = spec
        self._producer = pack.producer
        self._network = Network(pack, spec, device)
        self.mode = self._network.mode
        named = (spec.scores_tensor, spec.heat_tensor, spec.gate and spec.gate.tensor, spec.text and spec.text.tensor)
        self._tensors = [name for name in named if name]
        self._width = max(output.columns.stop for output in spec.outputs)

    def read(self, pictures: Sequence[Picture], sources: Sequence[Source] | None) -> Reading:
        """Heat maps are made only where `sources` is given."""
        spec = self._spec
        prepared = prepare(pictures, spec.input)
        tensors = self._network.run(prepared.tensor, self._tensors)
        columns = self._columns(tensors)
        heat, text = self._heat(tensors), self._text(tensors)
        if spec.gate and not tensors[spec.gate.tensor].min() >= spec.gate.minimum:
            return Reading(spec.domain, not_analysed=spec.gate.reason)
        if spec.aspect and not spec.aspect[0] <= prepared.aspect <= spec.aspect[1]:
            return Reading(spec.domain, not_analysed="the model does not cover an image of this shape")
        scores = [score(output, columns) for output in spec.outputs]
        flagged = [index for index, each in enumerate(scores) if each.flagged]
        if flagged and sources:
            falls = occlusion(prepared.tensor, self._log_odds) if heat is None else ()
            for index in flagged:
                cells = falls[index] if heat is None else own_heat(spec.outputs[index], scores[index], heat)
                scores[index] = replace(scores[index], heat_map=heat_map(cells, prepared, sources))
        return Reading(spec.domain, tuple(scores), self._producer, text=text)

    def _log_odds(self, tensor: Floats) -> list[float]:
        columns = self._columns(self._network.run(tensor, [self._spec.scores_tensor]))
        return [log_odds(output, columns) for output in self._spec.outputs]

    def _columns(self, tensors: dict[str, NDArray[Any]]) -> Logits:
        """As logits. A column that no output names may hold anything, as an untrained one does."""
        spec = self._spec
        columns = np.atleast_1d(tensors[spec.scores_tensor]).astype(np.float64)
        if columns.ndim != 1 or len(columns) < self._width:
            raise self._network.mismatch(f"{spec.scores_tensor} has the shape {columns.shape}, not ({self._width},)")
        for output in spec.outputs:
            own = columns[output.columns]
            if not np.isfinite(own).all():
                raise MalformedInputError(_INVALID)
            if spec.scores_are == "probabilities":
                if own.min() < 0 or own.max() > 1:
                    raise self._network.mismatch(f"{spec.scores_tensor} holds values that are not probabilities")
                own[:] = (np.log if output.grades else logit)(own.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
        return columns

    def _heat(self, tensors: dict[str, NDArray[Any]]) -> Floats | None:
        if not (name := self._spec.heat_tensor):
            return None
        if tensors[name].ndim not in (3, 4) or len(tensors[name]) < self._width:
            raise self._network.mismatch(f"{name} has the shape {tensors[name].shape}, not a grid for each column")
        return tensors[name]

    def _text(self, tensors: dict[str, NDArray[Any]]) -> str | None:
        if not (own := self._spec.text):
            return None
        words = tensors[own.tensor].ravel().tolist()
        if own.vocabulary and all(isinstance(word, int) and 0 <= word < len(own.vocabulary) for word in words):
            words = list(takewhile(bool, (own.vocabulary[word] for word in words)))
        if not all(isinstance(word, str) for word in words):
            raise self._network.mismatch(f"{own.tensor} holds neither strings nor ids of the vocabulary")
        return " ".join(words).strip() or None
