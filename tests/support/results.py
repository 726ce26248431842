"""Results made by the real pipeline, without a service."""

from datetime import UTC, datetime

from radrelay.core.chart import read_charts
from radrelay.core.codes import CodeBook
from radrelay.core.derive import derive_results
from radrelay.core.facts import ReportFact
from radrelay.core.identity import Authorities, Authority
from radrelay.core.mappings import Mappings
from radrelay.core.register import Register
from radrelay.core.results import Revision
from radrelay.lesions.extraction import LesionExtractor
from tests.support.messages import MRN_SYSTEM
from tests.support.reading import event_of

NOW = datetime(2026, 1, 6, tzinfo=UTC)
CODES = CodeBook(Mappings())
HOSPITAL = Authorities([Authority("HOSP", MRN_SYSTEM)])
_EXTRACTOR = LesionExtractor(Mappings())


def fact_of(message):
    event = event_of(message)
    return ReportFact(event, _EXTRACTOR.extract(event.text))


def chart_of(facts, patient="100"):
    return read_charts([f"HOSP|{patient}"], facts, Register(facts, HOSPITAL), _EXTRACTOR.extract)[0]


def derived(facts, patient="100"):
    return list(derive_results(chart_of(facts, patient), CODES))


def revision_of(message):
    (only,) = derived([fact_of(message)])
    return Revision(only.result, 1, NOW)
