import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests

from radrelay.demo.service import free_port
from tests.counterparts.hapi_fhir.server import hapi_fhir_server


@pytest.fixture(scope="session")
def hapi_root(tmp_path_factory):
    with hapi_fhir_server(tmp_path_factory.mktemp("hapi")) as root:
        yield root


@pytest.fixture(scope="session")
def hapi_fhir(hapi_root):
    """The base URL of a HAPI JPA server that all tests share, so each deletes the Subscriptions that it made."""
    return f"{hapi_root}/fhir"


@pytest.fixture(scope="session")
def validation_errors(hapi_root):
    """Gives the errors that HAPI's validator finds in a resource."""

    def errors(resource):
        response = requests.post(f"{hapi_root}/validate", json=resource)
        response.raise_for_status()
        issues = (issue for issue in response.json()["issue"] if issue["severity"] in ("error", "fatal"))
        return [f"{issue.get('location', ['?'])[0]}: {issue['diagnostics']}" for issue in issues]

    return errors


@pytest.fixture(scope="package")
def medplum(tmp_path_factory):
    """The base URL of an empty FHIR server."""
    folder = tmp_path_factory.mktemp("medplum")
    shutil.copytree(Path(__file__).parents[1] / "counterparts" / "medplum", folder, dirs_exist_ok=True)
    subprocess.run(
        ["npm", "install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=folder, check=True
    )
    with subprocess.Popen(["node", "server.js"], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/fhir"
        finally:
            server.kill()


@pytest.fixture
def postgresql():
    """The URL of an empty database."""
    programs = Path(shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))).parent
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments):
            subprocess.run([programs / "pg_ctl", "--silent", "-D", "db", *arguments], cwd=folder, user=user, check=True)

        pg_ctl("initdb", "-o", "--auth=trust --username=radrelay --encoding=UTF8")
        pg_ctl("start", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k {folder}")
        try:
            yield f"postgresql://radrelay@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "-m", "immediate")
