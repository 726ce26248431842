"""The starter pack as it is shipped."""

import socket

import pytest
from huggingface_hub import constants

from radrelay.core.errors import ConfigurationError, TemporaryError
from radrelay.imaging.packs import SHIPPED, Pack
from tests.support.packs import reader_of

STARTER = Pack.at(SHIPPED / "starter")


def test_cached_weights_need_no_network(reader, monkeypatch):
    reader.lineup.identifier()
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    reader_of(STARTER.folder).lineup.identifier()
    assert not attempts


def test_no_hub_and_no_cache_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TemporaryError, match="radrelay models export"):
        reader_of(STARTER.folder).lineup.identifier()


def test_other_weights_than_the_published_ones_are_refused():
    with pytest.raises(ConfigurationError, match="SHA-256"):
        STARTER.read(STARTER.manifest.identifier.weights.model_copy(update={"sha256": "0" * 64}))


def test_the_graphs_are_small_and_hold_no_stack_traces():
    graphs = [STARTER.read(network) for network in STARTER.manifest.networks]
    assert sum(map(len, graphs)) < 30_000_000
    assert not any(b'.py", line' in graph for graph in graphs)


def test_the_card_and_the_manifest_agree_on_what_is_reported():
    card = STARTER.card().decode().splitlines()
    for output in (output for model in STARTER.manifest.models for output in model.outputs):
        (row,) = (line for line in card if line.startswith(f"| {output.finding} |"))
        assert float(row.split("|")[3].split()[0]) == pytest.approx(output.test.auroc, abs=0.001)
        assert row.endswith("| yes |") == output.assessed == (output.test.auroc >= 0.70 and output.test.positives >= 10)
