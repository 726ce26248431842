import os
import socket
import subprocess
import sys

import numpy as np
import pytest

from radrelay.llm.embeddings import Embedder, shared_embedder

CANDIDATES = ("a nodule in the lung", "a fracture of the ankle")


def test_meaning_decides_and_not_spelling():
    near, far = shared_embedder().similarities("pulmonary mass", CANDIDATES)
    assert near > far + 0.2


@pytest.mark.parametrize("text", ["", "nodule", "\ud800 nodule", "[SEP] [CLS]"], ids=ascii)
def test_a_short_text_is_one_unit_vector(text):
    vectors = shared_embedder().embed(text)
    assert vectors.shape == (1, 384)
    assert np.linalg.norm(vectors) == pytest.approx(1, abs=1e-5)


def test_the_end_of_a_long_text_counts():
    filler = "The parking fee is paid at the desk by the main door. " * 60
    with_ending, without = (
        shared_embedder().similarities(text, CANDIDATES)[0] for text in (filler + "A lung nodule is seen. " * 5, filler)
    )
    assert with_ending > without + 0.2


def test_once_cached_it_loads_with_no_network(monkeypatch):
    shared_embedder()
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address))
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    Embedder().embed("nodule")
    assert not attempts


def test_telemetry_is_off():
    program = "import radrelay.llm.embeddings, huggingface_hub.constants as c; print(c.HF_HUB_DISABLE_TELEMETRY)"
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and "TRACK" not in name}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True).strip() == "True"
