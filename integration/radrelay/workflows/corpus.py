"""Keeps the stored examples in step with a patient's signed reports, and searches them."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from radrelay.core.chart import Chart
from radrelay.core.facts import same_exam
from radrelay.core.mappings import Mappings
from radrelay.core.results import stable_id
from radrelay.reporting.examples import ExampleMaker
from radrelay.reporting.similar import SimilarReports
from radrelay.store import examples
from radrelay.store.database import Database


def similar_reports(database: Database, mappings: Mappings) -> SimilarReports:
    """Make one and keep it: each search first catches up with what any node has stored."""
    return SimilarReports(mappings, examples.StoredCorpus(database))


def update_examples(connection: sa.Connection, charts: Sequence[Chart], maker: ExampleMaker) -> None:
    """The caller holds the patients' locks, and takes no other after this."""
    stale = examples.ids_of_patients(connection, [chart.patient_key for chart in charts])
    changes: examples.Changes = Counter()
    for chart in charts:
        added = {}
        for key, fact in chart.imaging_reports.items():
            report = fact.event
            studies = (study for study in chart.studies.values() if same_exam(study.event, report))
            read_as = sorted({reading.domain for study in studies for reading in study.readings if reading.domain})
            # The id covers what an example is made from, so an unchanged report is not read again.
            names = report.patient.family_name, report.patient.given_name
            id_ = stable_id("example", chart.patient_key, *key, *names, report.exam.procedure, read_as, report.text)
            if id_ in stale:
                stale.remove(id_)
            elif example := maker.example(report, read_as):
                added[id_] = example
        changes.update(examples.add(connection, chart.patient_key, added))
    changes.update(examples.remove(connection, stale))
    examples.tally(connection, changes)
