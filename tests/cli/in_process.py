"""Runs a command without the cost of starting Python again."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from radrelay.cli.app import main


def runner(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("RADRELAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("RADRELAY_DATA_DIR", str(tmp_path / "data"))

    def run(*arguments, labels=None, llm=None):
        if labels is not None:
            (tmp_path / "labels.jsonl").write_bytes(labels if isinstance(labels, bytes) else labels.encode())
        if llm:
            monkeypatch.setenv("RADRELAY_LLM_URL", llm.url)
            monkeypatch.setenv("RADRELAY_LLM_MODEL", "model")
        monkeypatch.setattr(sys, "argv", ["radrelay", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        lines = [json.loads(line) for line in out.splitlines()] if "--json" in arguments else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, lines=lines)

    return run
