"""Times searches over HTTP among many Observations: `python benchmarks/search.py [COUNT] [DATABASE_URL]`."""

import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from radrelay.core.codes import CodeBook
from radrelay.core.events import Exam
from radrelay.core.identity import Patient, PatientId
from radrelay.core.observations import lesion_observation
from radrelay.core.results import Quantity, Result, Revision, stable_id
from radrelay.demo.service import ScratchService
from radrelay.fhir.resources import Addressing, ResourceWriter
from radrelay.fhir.search import index_tokens
from radrelay.lesions.extraction import LesionExtractor
from radrelay.settings import Settings
from radrelay.store import resources
from radrelay.store.database import Database

SAMPLES, LESIONS_EACH, REPORTS_EACH = 200, 2, 3
TEXT = "A solid 6 mm nodule in the right upper lobe is stable. A spiculated 9 mm nodule in the left lower lobe."
NODULES = "code=http://snomed.info/sct|786838002"
SIZE = "component-code-value-quantity=http://snomed.info/sct|103339001$ge{}|http://unitsofmeasure.org|mm"


def revisions(settings: Settings, reports: int) -> Iterator[Revision]:
    """Ten years of reports in order, with each patient's spread among them. About a quarter of nodules reach 8 mm."""
    pick, codes, now = random.Random(1), CodeBook(settings.mappings), datetime.now(UTC)
    extraction = LesionExtractor(settings.mappings).extract(TEXT)
    models = [lesion_observation(lesion, TEXT, None, extraction.producers[0], codes) for lesion in extraction.present]
    for number in range(reports):
        performed = datetime(2016, 1, 1, tzinfo=UTC) + timedelta(days=3650 * number / reports)
        lesions = []
        for model in models:
            size, *others = model.components
            size = replace(size, value=Quantity(round(pick.lognormvariate(1.65, 0.55)), "mm"))
            lesions.append(replace(model, components=(size, *others), observed_at=performed.isoformat()))
        patient = Patient((PatientId(str(number % (reports // REPORTS_EACH)), "HOSP"),))
        exam, code = Exam(f"A{number}", performed_at=performed), codes["report.lesions"]
        result = Result(
            stable_id(number), "lesions", code, patient, exam, None, TEXT, tuple(lesions), extraction.producers, False
        )
        yield Revision(result, 1, now)


def fill(settings: Settings, reports: int) -> None:
    authorities, made = settings.authority_map, revisions(settings, reports)
    writer = ResourceWriter(authorities, settings.organization)
    with closing(Database(settings)) as database:
        database.migrate()
        while batch := [revision for _, revision in zip(range(500), made, strict=False)]:
            indexed = [
                (resource, index_tokens(resource, revision.result.patient, authorities))
                for revision in batch
                for resource in writer.resources(revision, Addressing(None))
            ]
            with database.write() as connection:
                resources.save(connection, indexed)


def measure(service: ScratchService, patients: int) -> None:
    pick = random.Random(2)
    searches: dict[str, Callable[[], str]] = {
        "A patient's lesions": lambda: f"patient.identifier=HOSP|{pick.randrange(patients)}&{NODULES}",
        "Nodules of 8 mm or more": lambda: f"{NODULES}&{SIZE.format(8)}",
        "The same, newest first": lambda: f"{NODULES}&{SIZE.format(8)}&_sort=-date",
        "Nodules of 30 mm or more": lambda: f"{NODULES}&{SIZE.format(30)}",
        "The nodules of one year": lambda: f"{NODULES}&date={pick.randrange(2016, 2026)}",
        "The same, by date": lambda: f"{NODULES}&date={pick.randrange(2016, 2026)}&_sort=date",
        "Nodules of 8 mm or more, counted": lambda: f"{NODULES}&{SIZE.format(8)}&_total=accurate",
    }
    for name, query in searches.items():
        waits: list[float] = []
        deadline = time.monotonic() + 10
        while len(waits) < 20 or (len(waits) < SAMPLES and time.monotonic() < deadline):
            start = time.perf_counter()
            response = service.http.get(f"{service.url}/fhir/Observation?{query()}")
            waits.append((time.perf_counter() - start) * 1000)
            entries = len(response.json()["entry"])
        p50, p95 = statistics.median(waits), statistics.quantiles(waits, n=20)[-1]
        print(f"{name}: p50 {p50:.1f} ms, p95 {p95:.1f} ms, {entries} on the page, {len(waits)} requests", flush=True)
    start = time.perf_counter()
    status = service.http.get(f"{service.url}/fhir/$export?_type=Observation").headers["Content-Location"]
    (file,) = service.http.get(status).json()["output"]
    lines = sum(piece.count(b"\n") for piece in service.http.get(file["url"], stream=True).iter_content(1 << 20))
    print(f"$export: {lines:,} Observations in {time.perf_counter() - start:.1f} s")


def main(count: str = "100000", database_url: str | None = None) -> None:
    reports = int(count) // LESIONS_EACH
    with TemporaryDirectory() as folder:
        (Path(folder) / "data").mkdir()
        fill(Settings.model_validate({"data_dir": Path(folder) / "data", "database_url": database_url}), reports)
        with ScratchService(Path(folder), {"database_url": database_url}) as service:
            measure(service, reports // REPORTS_EACH)


if __name__ == "__main__":
    main(*sys.argv[1:])
