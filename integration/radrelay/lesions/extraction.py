"""The entry point: a report's text in, its lung lesions out."""

from typing import TYPE_CHECKING

from radrelay.core.errors import MalformedInputError
from radrelay.core.lesions import Extraction
from radrelay.core.mappings import Mappings
from radrelay.core.producers import Producer
from radrelay.lesions.grammar.parser import read_lesions, read_mentions
from radrelay.lesions.grammar.sentences import read_document
from radrelay.lesions.vocabulary import Vocabulary

if TYPE_CHECKING:
    from radrelay.llm.chat import ChatClient

MAX_TEXT_CHARACTERS = 2_000_000
_GRAMMAR_VERSION = "1"


class LesionExtractor:
    """Keeps nothing between calls, so threads may share one."""

    def __init__(self, mappings: Mappings, llm: "ChatClient | None" = None) -> None:
        self._vocabulary = Vocabulary(mappings)
        self._producer = Producer("radrelay-lesion-rules", f"{_GRAMMAR_VERSION}+{self._vocabulary.digest}", "rules")

    def extract(self, text: str) -> Extraction:
        if len(text) > MAX_TEXT_CHARACTERS:
            raise MalformedInputError(
                f"The report has {len(text):,} characters; lesions are read from at most {MAX_TEXT_CHARACTERS:,}."
            )
        document = read_document(text, self._vocabulary)
        return Extraction(tuple(read_lesions(document, read_mentions(document))), (self._producer,))
