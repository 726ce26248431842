"""Published model files from the Hugging Face hub."""

import hashlib
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache

from radrelay.core.errors import ConfigurationError, TemporaryError


def verified_file(repository: str, revision: str, file: str, sha256: str) -> bytes:
    """From the per-user cache where it is there, which takes no network."""
    cached = try_to_load_from_cache(repository, file, revision=revision)
    path = Path(cached if isinstance(cached, str) else _download(repository, revision, file))
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != sha256.lower():
        raise ConfigurationError(
            f"{path.resolve()} is not the published {repository}: its SHA-256 differs. "
            "Delete it, and it will be downloaded again."
        )
    return content


def _download(repository: str, revision: str, file: str) -> str:
    try:
        return hf_hub_download(repository, file, revision=revision)
    except Exception as error:  # the hub's client lets through the errors of several transports
        raise TemporaryError(
            f"The model {repository} could not be downloaded ({type(error).__name__}). Allow access to "
            "huggingface.co once, or copy the Hugging Face cache (HF_HOME, by default ~/.cache/huggingface) "
            "from a machine that has it. An image model can also be carried over with `radrelay models export`."
        ) from error
