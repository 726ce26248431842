import socket

import pytest

from radrelay.core.errors import RadrelayError
from radrelay.demo.service import free_port
from radrelay.fhir.client import FhirClient
from radrelay.imaging.dicomweb import DicomWebSource
from radrelay.llm.chat import ChatClient

CALLS = {
    "FHIR": lambda url: FhirClient(url).read("Patient/1"),
    "DICOMweb": lambda url: DicomWebSource(url).find(study_uid=None, accession="A1"),
    "LLM": lambda url: ChatClient(url, "model").ask_json([], {}, max_tokens=1),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_patient_data_never_goes_to_a_proxy(call, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(RadrelayError, match="did not answer"):
            call(f"http://127.0.0.1:{free_port()}")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
