"""The entry point: a report's text in, its lung lesions out."""

from pathlib import Path
from typing import TYPE_CHECKING

from radrelay.core.errors import MalformedInputError
from radrelay.core.lesions import Extraction
from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.lesions.grammar.parser import GRAMMAR_VERSION, parse
from radrelay.lesions.language import require_english
from radrelay.lesions.particulars.reader import ParticularsReader
from radrelay.lesions.vocabulary import Vocabulary

if TYPE_CHECKING:
    from radrelay.lesions.asking import Chat

MAX_TEXT_CHARACTERS = 2_000_000


class LesionExtractor:
    """Keeps nothing between calls, so threads may share one."""

    def __init__(self, mappings: Mappings, llm: "Chat | None" = None, rules_dir: Path | None = None) -> None:
        """`rules_dir` holds the site's rule base, which only the LLM reads. Without one, the starting rules serve."""
        self._vocabulary = Vocabulary(mappings)
        self._producer = Producer("radrelay-lesion-rules", f"{GRAMMAR_VERSION}+{self._vocabulary.digest}", "rules")
        self._particulars = ParticularsReader(mappings)
        self._review = None
        if llm:
            # Imported here, as it brings in requests, pydantic and onnxruntime.
            from radrelay.lesions.assisted.review import LlmReview

            self._review = LlmReview(mappings, self._vocabulary, llm, rules_dir)

    def extract(self, text: str) -> Extraction:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise MalformedInputError(
                f"The report has {len(text):,} characters; lesions are read from at most {MAX_TEXT_CHARACTERS:,}."
            )
        require_english(text)
        parsed = parse(text, self._vocabulary)
        by_rules = Extraction(tuple(parsed.lesions), (self._producer,))
        extraction = self._review.of(parsed, by_rules) if self._review else by_rules
        return self._particulars.add_to(extraction, parsed)
