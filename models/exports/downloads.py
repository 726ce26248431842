"""Published files that are not on the Hugging Face hub, kept in the per-user cache."""

import hashlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import requests
from platformdirs import user_cache_path

from radrelay.core.errors import ConfigurationError, TemporaryError

_TIMEOUT_SECONDS = 60


def published_file(url: str, sha256: str, copy: Path | None) -> bytes:
    """`copy` is the file, or a folder that has it under its published name. With one, no network is used."""
    name = PurePosixPath(url).name
    if copy:
        path = copy / name if copy.is_dir() else copy
        if not path.is_file():
            raise ConfigurationError(f"{copy} does not hold {name}. Download it from {url}")
        if not _is(content := path.read_bytes(), sha256):
            raise ConfigurationError(f"{path} is not a whole copy of {url}: its SHA-256 should be {sha256}.")
        return content
    cached = user_cache_path("radrelay") / "weights" / name
    if cached.is_file() and _is(content := cached.read_bytes(), sha256):
        return content
    content = _download(url, sha256)
    cached.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cached.parent) as scratch:
        Path(scratch, name).write_bytes(content)
        Path(scratch, name).replace(cached)
    return content


def _download(url: str, sha256: str) -> bytes:
    def failure(cause: str) -> TemporaryError:
        return TemporaryError(f"{url} could not be downloaded ({cause}). Fetch it elsewhere and pass it as --weights.")

    try:
        response = requests.get(url, timeout=_TIMEOUT_SECONDS)
    except requests.exceptions.ChunkedEncodingError as error:
        raise failure("the transfer was cut short") from error
    except requests.RequestException as error:
        raise failure(type(error).__name__) from error
    if response.status_code != requests.codes.ok:
        raise failure(f"HTTP {response.status_code}")
    if not _is(response.content, sha256):
        raise failure(f"what came does not have the SHA-256 {sha256}")
    return response.content


def _is(content: bytes, sha256: str) -> bool:
    return hashlib.sha256(content).hexdigest() == sha256
