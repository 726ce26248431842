"""HTTP sessions for requests that carry patient data."""

import os

import requests


def direct_session(token: str | None = None) -> requests.Session:
    """Goes to the configured address and nowhere else: a proxy set for model downloads must never see a report.

    Callers pass `allow_redirects=False`, for the same reason.
    """
    session = requests.Session()
    session.trust_env = False
    session.verify = os.environ.get("REQUESTS_CA_BUNDLE") or True
    if token:
        session.headers["Authorization"] = f"Bearer {token}"
    return session
