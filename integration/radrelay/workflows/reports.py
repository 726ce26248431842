"""Makes the fact of a report, whether it came live or from an archive."""

from collections.abc import Iterable

from radrelay.core.errors import RefusedError
from radrelay.core.events import ReportEvent
from radrelay.core.facts import ReportFact
from radrelay.core.lesion_results import MAX_LESIONS
from radrelay.core.lesions import Extraction
from radrelay.lesions.extraction import LesionExtractor
from radrelay.settings import Settings
from radrelay.store import facts
from radrelay.store.database import Database


class ReportReader:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._authorities = settings.authority_map
        self._extractor = LesionExtractor(settings.mappings, settings.chat_client(), settings.rules_dir)

    def already_read(self, reports: Iterable[ReportEvent]) -> dict[str, Extraction]:
        """By their text. An LLM may answer differently the second time, and a resend must change nothing."""
        keys = {self._authorities.key(report.patient) for report in reports}
        with self._database.read() as connection:
            known = facts.of_patients(connection, keys, self._authorities).facts
        return {fact.event.text: fact.extraction for fact in known if isinstance(fact, ReportFact)}

    def extract(self, text: str) -> Extraction:
        extraction = self._extractor.extract(text)
        if len(extraction.lesions) > MAX_LESIONS:
            raise RefusedError(f"The text gives more than {MAX_LESIONS} lesions, so it cannot be one report.")
        return extraction
