"""Runs HAPI HL7v2, the parser inside Mirth, as an MLLP client and server."""

import subprocess
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from radrelay.demo.service import free_port
from tests.counterparts.maven import JAVA, classpath

SOURCE = Path(__file__).parent


class Peer:
    def __init__(self, java, port, folder):
        self._java, self.port, self._folder = java, port, folder

    def send(self, port, message):
        """The ACK, as HAPI read it."""
        (self._folder / "outgoing").write_bytes(message.encode())
        print(port, self._folder / "outgoing", file=self._java.stdin, flush=True)
        answer = self._java.stdout.readline()
        assert answer.startswith("<"), answer
        return ElementTree.fromstring(answer)

    def accepted(self):
        """Each message that its server took, oldest first."""
        return [ElementTree.parse(path).getroot() for path in sorted(self._folder.glob("*.xml"))]


def values(element, path):
    """`values(message, "PID.3/CX.1")` lists the patient's ids."""
    return [found.text for found in element.iterfind(f".//{path}", {"": "urn:hl7-org:v2xml"})]


@contextmanager
def hapi_hl7_peer(folder):
    port = free_port()
    command = [*JAVA, "-cp", classpath(SOURCE, folder), SOURCE / "Peer.java", str(port), folder]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as java:
        try:
            assert java.stdout.readline() == "ready\n"
            yield Peer(java, port, folder)
        finally:
            java.kill()
