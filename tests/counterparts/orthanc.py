"""A real Orthanc with its DICOMweb plugin (Debian: `orthanc` and `orthanc-dicomweb`)."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import requests

from radrelay.demo.service import free_port

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
_DICOMWEB_ONLY = {
    "DicomServerEnabled": False,
    "Plugins": [str(PLUGIN)],
    "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
}


@contextmanager
def orthanc(folder: Path, configuration: Mapping[str, object] = _DICOMWEB_ONLY) -> Iterator[str]:
    """Runs an empty archive that keeps its database in `folder`, and yields its DICOMweb base URL.

    Orthanc 1.10 has no setting for the address it binds, so it is told to refuse all but loopback clients.
    """
    program = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
    if not program or not PLUGIN.is_file():
        raise RuntimeError("Install Orthanc first: apt-get install orthanc orthanc-dicomweb")
    port = free_port()
    folder.mkdir(parents=True, exist_ok=True)
    own = {"StorageDirectory": "db", "IndexDirectory": "db", "HttpPort": port, "RemoteAccessAllowed": False}
    (folder / "orthanc.json").write_text(json.dumps({**configuration, **own}))
    log = folder / "orthanc.log"
    url = f"http://127.0.0.1:{port}/dicom-web"
    with log.open("wb") as output:
        process = subprocess.Popen([program, "orthanc.json"], cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 30
        while not _answers(url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Orthanc did not start:\n{log.read_text()}")
            time.sleep(0.05)
        yield url
    finally:
        process.kill()
        process.wait()


def _answers(url: str) -> bool:
    try:
        return requests.get(f"{url}/studies", timeout=5).ok
    except requests.ConnectionError:
        return False
