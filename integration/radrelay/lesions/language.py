"""Tells a report in another language, whose denials the grammar would miss: "pas de nodule" names a nodule."""

import re

from radrelay.core.errors import MalformedInputError

# No word here is also an English word, an abbreviation or part of a name.
_FOREIGN = re.compile(
    r"\b(?:pas|aucune?|avec|dans|droite?|gauche|poumons?|pulmonaires?|de (?:nodule|masse)"  # French
    r"|derech[oa]|izquierd[oa]|pulmonar(?:es)?|direit[oa]|esquerd[oa]|não"  # Spanish and Portuguese
    r"|senza|nessuna?|polmonar[ei]|nel"  # Italian
    r"|keine?[nr]?|ohne|und|nachweis|rechts|geen|zonder)\b"  # German and Dutch
)
_ENGLISH = re.compile(r"\b(?:the|of|is|are|with|without|and|or|right|left|lungs?|pulmonary)\b")
_SAMPLED_CHARACTERS = 20_000


def require_english(text: str) -> None:
    sample = text[:_SAMPLED_CHARACTERS].replace("PAS", "").lower()  # a stain, in capitals
    if _FOREIGN.search(sample) and len(_FOREIGN.findall(sample)) > len(_ENGLISH.findall(sample)):
        raise MalformedInputError("The report is not in English, and lesions are read from English alone.")
