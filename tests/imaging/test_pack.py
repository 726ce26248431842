import socket
from importlib.resources import files

import pytest
from huggingface_hub import constants

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.imaging.backbone import GRAPH_FILE, verified_weights
from radrelay.imaging.manifest import read_manifest
from radrelay.imaging.reader import ImageReader

STARTER = files("radrelay.models") / "starter"


def test_cached_weights_need_no_network(reader, monkeypatch):
    reader.load()
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    ImageReader().load()
    assert not attempts


def test_no_hub_and_no_cache_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TemporaryError, match="copy the Hugging Face cache"):
        ImageReader().load()


def test_other_weights_than_the_published_ones_are_refused():
    with pytest.raises(ConfigurationError, match="SHA-256"):
        verified_weights(read_manifest(STARTER).backbone.model_copy(update={"sha256": "0" * 64}))


def test_the_graph_holds_no_weights_and_no_stack_traces():
    graph = (STARTER / GRAPH_FILE).read_bytes()
    assert len(graph) < 200_000
    assert b".py" not in graph


def test_the_card_and_the_manifest_agree_on_what_is_reported():
    card = (STARTER / "README.md").read_text(encoding="utf-8").splitlines()
    for output in read_manifest(STARTER).chest.outputs:
        (row,) = (line for line in card if line.startswith(f"| {output.finding} |"))
        assert float(row.split("|")[3].split()[0]) == pytest.approx(output.test_auroc, abs=0.001)
        assert row.endswith("| yes |") == output.assessed == (output.test_auroc >= 0.70 and output.test_positives >= 10)
