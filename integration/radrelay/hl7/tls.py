"""TLS for the MLLP listener."""

import ssl
from pathlib import Path
from typing import NoReturn

from radrelay.core.errors import ConfigurationError


def listener_context(certificate: Path, key: Path | None, client_ca: Path | None) -> ssl.SSLContext:
    """With `client_ca`, every peer must show a certificate under it. The machine's own authorities do not count."""
    key_setting = f"mllp_key {key}" if key else f"mllp_certificate {certificate}"

    def refuse_to_prompt() -> NoReturn:
        raise ConfigurationError(f"The key in {key_setting} has a passphrase. Save it without one: openssl pkey.")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # OpenSSL gives one error for a bad certificate and a bad key, so the certificate is tried alone first.
    _load_certificates(ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), certificate, "mllp_certificate")
    try:
        context.load_cert_chain(certificate, key, refuse_to_prompt)
    except ssl.SSLError as error:
        cause = f" ({error.reason})" if error.reason else ""
        raise ConfigurationError(f"{key_setting} must hold the certificate's private key, as PEM{cause}.") from error
    except OSError as error:
        raise ConfigurationError(f"{key_setting} cannot be read: {error.strerror}.") from error
    if client_ca:
        _load_certificates(context, client_ca, "mllp_client_ca")
        context.verify_mode = ssl.CERT_REQUIRED
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # so an issuing authority can be trusted without its root
    return context


def _load_certificates(context: ssl.SSLContext, path: Path, setting: str) -> None:
    try:
        context.load_verify_locations(path)
    except ssl.SSLError as error:
        raise ConfigurationError(f"{setting} {path} must hold a certificate, as PEM.") from error
    except OSError as error:
        raise ConfigurationError(f"{setting} {path} cannot be read: {error.strerror}.") from error
