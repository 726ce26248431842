"""Builds and runs HAPI FHIR's JPA server and validator, in one JVM."""

import json
import os
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from radrelay.core.codes import CodeBook
from radrelay.core.mappings import Mappings
from radrelay.fhir.terminology import terminology
from tests.counterparts.hapi_fhir.us_core import US_CORE
from tests.counterparts.maven import JAVA, classpath

SOURCE = Path(__file__).parent
# R4's own terminology is from 2019 and lacks AIAST. HL7 has kept it in this package since.
TERMINOLOGY = "hl7.terminology.r4@7.0.1"


@contextmanager
def hapi_fhir_server(folder):
    """Yields the server's root. FHIR is under `/fhir`, and `/validate` takes a resource."""

    def run(*command):
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    libraries = os.pathsep.join((str(folder), classpath(SOURCE, folder)))
    run("javac", "-proc:none", "-cp", libraries, "-d", folder, *SOURCE.glob("*.java"))
    with tarfile.open(folder / run("npm", "pack", "--silent", TERMINOLOGY)) as package:
        package.extractall(folder, filter="data")
    for number, definition in enumerate((*terminology(CodeBook(Mappings())), *US_CORE)):
        (folder / "package" / f"{definition['resourceType']}-{number}.json").write_text(json.dumps(definition))

    log = folder / "server.log"
    command = [*JAVA, "-Xmx1500m", "-cp", libraries, "FhirServer"]
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors) as java,
    ):
        try:
            port = java.stdout.readline()
            assert port, f"HAPI did not start. Its log ends:\n{log.read_text()[-3000:]}"
            yield f"http://127.0.0.1:{int(port)}"
        finally:
            java.kill()
