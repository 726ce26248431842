"""A real service process, seen as its operator and its clients see it."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import hl7
import pydicom
from pydicom.uid import generate_uid

from radrelay.demo.scenario import chest_radiograph
from radrelay.demo.service import ScratchService
from tests.support.messages import AUTHORITIES, NODULE, oru, unique


class Service(ScratchService):
    def __init__(self, folder, **settings):
        super().__init__(folder, {"authorities": AUTHORITIES, "timezone": "UTC"} | settings)

    def command(self, *arguments):
        command = [sys.executable, "-m", "radrelay", *arguments]
        return subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, check=True).stdout

    def database(self):
        return closing(sqlite3.connect(self.folder / "data" / "radrelay.sqlite", timeout=30))

    def sql(self, query, *parameters):
        with self.database() as connection, connection:
            return connection.execute(query, parameters).fetchall()

    def settle(self, *tables):
        """Waits until no event, nor any job in `tables`, is waiting."""
        for table in ("inbox", *tables):
            waiting = f"select 1 from {table} where state = 'waiting'"
            self.wait_for(lambda waiting=waiting: not self.sql(waiting), f"{table} to empty")

    def of_patient(self, resource_type, patient, **parameters):
        return self.search(resource_type, {"patient.identifier": patient} | parameters)

    def await_results(self, resource_type, patient, seconds=60, **parameters):
        return self.wait_for(lambda: self.of_patient(resource_type, patient, **parameters), "results", seconds)

    def nodule_sizes(self, patient, **parameters):
        return sorted(map(size_mm, self.of_patient("Observation", patient, code=NODULE, **parameters)))


def size_mm(observation):
    (size,) = (item for item in observation["component"] if item["code"]["coding"][0]["code"] == "103339001")
    assert size["valueQuantity"]["code"] == "mm"
    return size["valueQuantity"]["value"]


def mllp_destination(name, port, results=("drafts", "lesions"), **settings):
    return {"name": name, "url": f"mllp://127.0.0.1:{port}", "results": list(results)} | settings


def radiograph(patient, accession="", study_uid=None):
    """RG1 as a new study of `patient`."""
    dataset = pydicom.dcmread(chest_radiograph())
    dataset.PatientID, dataset.AccessionNumber = patient, accession
    dataset.StudyInstanceUID = study_uid or generate_uid()
    dataset.SeriesInstanceUID = generate_uid()
    dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = generate_uid()
    return dataset


def orus(receiver, patient):
    return [hl7.parse(message) for message in receiver.messages if f"||{patient}^" in message]


def await_orus(service, receiver, patient, count=1):
    service.wait_for(lambda: len(orus(receiver, patient)) >= count, "an ORU")
    return orus(receiver, patient)


def delivered_so_far(service, receiver, patient):
    """The patient's ORUs, once a later report for someone else has got through."""
    marker = unique("M")
    service.settle()
    service.send_mllp(oru(patient=marker, accession=marker))
    await_orus(service, receiver, marker)
    return orus(receiver, patient)
