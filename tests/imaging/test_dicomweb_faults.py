"""Faults that a real archive will not produce on request."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from radrelay.core.errors import MalformedInputError, RefusedError, TemporaryError
from radrelay.imaging import dicom, dicomweb
from radrelay.imaging.dicomweb import DicomWebSource
from tests.imaging.samples import STUDY, tiny

INSTANCE = dicom.describe(tiny())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        status, headers, body = self.server.answer(self.path)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def archive():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.source = DicomWebSource(f"http://127.0.0.1:{server.server_port}/", token="secret")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (401, b"", RefusedError),
        (403, b"", RefusedError),
        (404, b"", RefusedError),
        (302, b"", RefusedError),
        (200, b"<html>Sign in</html>", RefusedError),
        (200, b"[1]", RefusedError),
        (429, b"", TemporaryError),
        (503, b"", TemporaryError),
    ],
)
def test_a_failed_search_says_whether_to_try_again(archive, status, body, error):
    archive.answer = lambda _: (status, {"Location": "/elsewhere"}, body)
    with pytest.raises(error):
        archive.source.find(study_uid=STUDY, accession=None)
    (request,) = archive.requests
    assert request.headers["Authorization"] == "Bearer secret"


def test_no_content_is_no_match(archive):
    archive.answer = lambda _: (204, {}, b"")
    assert archive.source.find(study_uid=STUDY, accession=None) == []


def test_a_silent_archive_is_temporary(monkeypatch):
    monkeypatch.setattr(dicomweb, "SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TemporaryError, match="Timeout"):
        DicomWebSource(f"http://127.0.0.1:{silent.getsockname()[1]}").fetch(INSTANCE)


@pytest.mark.parametrize("uid", ["..", "1.2/../3", "1.2?x=1", "*", "1.2,1.3", "1.2\n"])
def test_what_is_not_a_uid_reaches_no_url(archive, uid):
    with pytest.raises(RefusedError):
        archive.source.find(study_uid=uid, accession=None)
    assert not archive.requests


def test_short_pages_are_followed_and_the_study_names_the_patient(archive):
    study = {"0020000D": {"vr": "UI", "Value": [STUDY]}, "00100020": {"vr": "LO", "Value": ["P1"]}}
    images = [{"00080018": {"vr": "UI", "Value": [f"1.{index}"]}} for index in range(5)]

    def answer(path):
        offset = int(path.rpartition("offset=")[2])
        return 200, {}, json.dumps(images[offset : offset + 2] if "/instances" in path else [study]).encode()

    archive.answer = answer
    found = archive.source.find(study_uid=STUDY, accession=None)
    assert [(image.sop_uid, image.patient_id) for image in found] == [(f"1.{index}", "P1") for index in range(5)]


def test_a_cut_off_image_is_temporary(archive):
    archive.answer = lambda _: (200, {"Content-Type": "multipart/related; boundary=b"}, b"--b\r\n\r\nhalf")
    with pytest.raises(TemporaryError, match="cut off"):
        archive.source.fetch(INSTANCE)


def test_an_oversized_image_is_not_kept(archive, monkeypatch):
    monkeypatch.setattr(dicom, "MAX_OBJECT_BYTES", 1000)
    archive.answer = lambda _: (200, {"Content-Type": "application/dicom"}, bytes(1001))
    with pytest.raises(MalformedInputError, match="larger than"):
        archive.source.fetch(INSTANCE)
