"""Builds and runs HAPI FHIR's JPA server and validator, in one JVM."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

SOURCE = Path(__file__).parent
# R4's own terminology is from 2019 and lacks AIAST. HL7 has kept it in this package since.
TERMINOLOGY = "hl7.terminology.r4@7.0.1"
_QUICK_START = ["-Xmx1500m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


@contextmanager
def hapi_fhir_server(folder):
    """Yields the server's root. FHIR is under `/fhir`, and `/validate` takes a resource."""

    def run(*command):
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()

    listing = folder / "classpath"
    maven = ["mvn", "--batch-mode", "--quiet", "--file", SOURCE, "dependency:build-classpath"]
    subprocess.run([*maven, f"-Dmdep.outputFile={listing}"], check=True)
    classpath = os.pathsep.join((str(folder), listing.read_text()))
    run("javac", "-proc:none", "-cp", classpath, "-d", folder, *SOURCE.glob("*.java"))
    terminology = run("npm", "pack", "--silent", "--ignore-scripts", TERMINOLOGY)

    log = folder / "server.log"
    command = ["java", *_QUICK_START, "-cp", classpath, "FhirServer", terminology]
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
