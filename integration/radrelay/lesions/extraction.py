"""The entry point: a report's text in, its lung lesions out."""

from typing import TYPE_CHECKING

from radrelay.core.errors import MalformedInputError
from radrelay.core.lesions import Extraction
from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.lesions.grammar.parser import GRAMMAR_VERSION, parse
from radrelay.lesions.vocabulary import Vocabulary

if TYPE_CHECKING:
    from radrelay.llm.chat import ChatClient

MAX_TEXT_CHARACTERS = 2_000_000


class LesionExtractor:
    """Keeps nothing between calls, so threads may share one."""

    def __init__(self, mappings: Mappings, llm: "ChatClient | None" = None) -> None:
        self._vocabulary = Vocabulary(mappings)
        self._producer = Producer("radrelay-lesion-rules", f"{GRAMMAR_VERSION}+{self._vocabulary.digest}", "rules")
        self._review = None
        if llm:
            # Imported here, as it brings in requests and pydantic.
            from radrelay.lesions.assisted.review import LlmReview

            self._review = LlmReview(mappings, self._vocabulary, llm)

    def extract(self, text: str) -> Extraction:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise MalformedInputError(
                f"The report has {len(text):,} characters; lesions are read from at most {MAX_TEXT_CHARACTERS:,}."
            )
        parsed = parse(text, self._vocabulary)
        by_rules = Extraction(tuple(parsed.lesions), (self._producer,))
        return self._review.of(parsed, by_rules) if self._review else by_rules
