import os
from pathlib import Path

import pytest
from hypothesis import settings

from radrelay.llm.chat import ChatClient

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """Public evaluation data, which is not part of the project."""
    folder = Path(os.environ.get("TEST_DATA_DIR", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no evaluation data at {folder}; set TEST_DATA_DIR")
    return folder


@pytest.fixture(scope="session")
def live_llm():
    """The llama.cpp server that `make test-llm` starts."""
    return ChatClient(os.environ["RADRELAY_LLM_URL"], os.environ["RADRELAY_LLM_MODEL"], timeout_seconds=300)
