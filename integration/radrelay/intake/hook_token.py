"""The credential that Subscriptions hold. Whoever can read them on the EHR sees it, so it opens only the hooks."""

import os
import secrets
from pathlib import Path

from radrelay.core.errors import ConfigurationError
from radrelay.settings import Settings, reveal


def hook_token(settings: Settings) -> str | None:
    """None until it is set, or `radrelay subscribe` has made one."""
    try:
        return reveal(settings.fhir_hook_token) or _path(settings).read_text().strip() or None
    except FileNotFoundError:
        return None


def ensure_hook_token(settings: Settings) -> str:
    try:
        if token := hook_token(settings):
            return token
        token = secrets.token_urlsafe(32)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(_path(settings), "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(token + "\n")
    except OSError as error:
        raise ConfigurationError(
            f"{_path(settings)} cannot be used: {error.strerror}. Run this as the service's user."
        ) from error
    return token


def _path(settings: Settings) -> Path:
    return settings.data_dir / "hook-token"
