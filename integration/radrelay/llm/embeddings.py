"""Sentence embeddings from MiniLM, computed on this machine."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from radrelay.onnx_models import Session, verified_file

_SOURCE = ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9")
_MODEL = ("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e")
_TOKENIZER = ("tokenizer.json", "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0")
_WINDOW = 126
"""With its two markers, the 128 word pieces that the model was trained on."""
_OVERLAP = 30


class Embedder:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_str(verified_file(*_SOURCE, *_TOKENIZER).decode())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._session = Session(verified_file(*_SOURCE, *_MODEL))
        self._remembered = lru_cache(maxsize=20_000)(self.embed)

    def embed(self, text: str) -> NDArray[np.float32]:
        """A unit vector for each overlapping window, so that no part of a long text is cut off."""
        readable = text.encode(errors="replace").decode()  # the tokenizer refuses a lone surrogate
        first, *pieces, last = self._tokenizer.encode(readable).ids
        starts = range(0, max(len(pieces) - _OVERLAP, 1), _WINDOW - _OVERLAP)
        return np.stack([self._vector([first, *pieces[start : start + _WINDOW], last]) for start in starts])

    def similarities(self, query: str, candidates: Sequence[str]) -> list[float]:
        """The cosine between the closest windows. The candidates' vectors are kept, and the query's are not."""
        windows = self.embed(query)
        return [float((windows @ self._remembered(candidate).T).max()) for candidate in candidates]

    def _vector(self, pieces: list[int]) -> NDArray[np.float32]:
        ids = np.array([pieces], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self._session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)


@cache
def shared_embedder() -> Embedder:
    """Loaded once a process. A failure is not remembered."""
    return Embedder()
