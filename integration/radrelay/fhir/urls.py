"""Whether a URL that a peer names is at an address that the operator configured."""

from urllib3.util import parse_url

_DEFAULT_PORTS = {"http": 80, "https": 443}


def same_origin(url: str, configured: str) -> bool:
    """Parsed by the library that connects, so that the two cannot read an odd URL differently."""
    try:
        one, other = (
            (parts.scheme, parts.auth, parts.host, parts.port or _DEFAULT_PORTS.get(parts.scheme or ""))
            for parts in map(parse_url, (url, configured))
        )
    except ValueError:
        return False
    return one == other


def is_within(url: str, base: str) -> bool:
    """One host often serves several tenants, so the path counts too."""
    if not same_origin(url, base):
        return False
    path, base_path = (f"{parse_url(address).path or ''}/" for address in (url, base.rstrip("/")))
    return path.startswith(base_path) and "%2E" not in path
