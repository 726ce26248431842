import pytest

from tests.fhir.ehr import running_ehr


@pytest.fixture
def ehr(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")  # its server otherwise insists on TLS
    with running_ehr() as ehr:
        yield ehr
