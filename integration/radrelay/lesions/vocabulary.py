"""The words that the grammar knows, read from `mappings/lesions/`."""

import hashlib
import re
from collections.abc import Iterator
from typing import get_args

from radrelay.core import lesions
from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings, expand

Meaning = tuple[str, str]
"""A table of the vocabulary and a key in it, such as `("margin", "smooth")`."""

_FILES = ("cues", "anatomy", "descriptors", "nouns", "headings")
_NUMBERS = ("one", "many")
_KEYS: dict[str, tuple[str, ...]] = {
    "lesion": get_args(lesions.LesionType),
    "lesions": get_args(lesions.LesionType),
    "metastasis": _NUMBERS,
    "finding": ("lung", "other", "diagnosis", "artefact"),
    "component": ("solid",),
    "word": ("plain",),
    "side": (*get_args(lesions.Laterality), "both", "same", "opposite"),
    "level": ("upper", "middle", "lower", "same"),
    "lobe": get_args(lesions.Lobe),
    **dict.fromkeys(("lobe_word", "lung"), _NUMBERS),
    "zone": (*_NUMBERS, "with_level"),
    "site": ("chest", "airway", "neighbour", "organ"),
    "margin": get_args(lesions.Margin),
    "solidity": get_args(lesions.Solidity),
    "calcification": get_args(lesions.Calcification),
    "cavitation": get_args(lesions.Cavitation),
    "change": get_args(lesions.Change),
    "procedure": get_args(lesions.Procedure),
    "doubt": get_args(lesions.Certainty),
    "shape": ("focal", "diffuse"),
    "count": (*map(str, range(1, 21)), "multiple"),
    "determiner": ("indefinite", "definite", "pointing"),
    "pronoun": ("same", "part"),
    "rank": ("largest", "another", "additional"),
    "join": ("and", "or", "clause"),
    "preposition": ("in", "of", "from", "to", "other"),
    "verb": ("is", "are", "was", "shows", "other"),
    "relation": ("near", "beside", "around", "into", "against"),
    "reading": ("favoured", "possible"),
    "negation": ("ahead", "not", "behind"),
    "supposition": ("ahead", "behind"),
    "time": ("prior", "now"),
    "measure": ("verb", "main_verb", "mean", "axis", "not_size"),
    "attribute": ("size", "other"),
    "removal": ("ahead", "anywhere"),
    "bound": ("upper", "lower", "upper_behind", "lower_behind"),
    "instruction": ("anywhere", "first", "addressed"),
    "correction": ("right", "wrong"),
    "heading": (
        *("indication", "exam", "comparison", "findings", "impression"),
        *("recommendation", "addendum", "original", "note"),
    ),
    **dict.fromkeys(("bearing", "known", "with", "example", "mainly", "advice", "guideline"), ("any",)),
    **dict.fromkeys(("direction", "addressee"), ("any",)),
    **dict.fromkeys(("thyroid_study", "likewise", "suv", "uptake", "specimen", "abbreviation"), ("any",)),
}
_WORD = re.compile(r"[^\W_]+")
_LOOK_ALIKES = str.maketrans("015i", "olsl")
_SHORTEST_MENDED_WORD = 4


class Vocabulary:
    """Phrases are keyed by their letters alone, so "ground glass", "ground-glass" and "groundglass" are one."""

    def __init__(self, mappings: Mappings) -> None:
        self.meanings: dict[str, tuple[Meaning, ...]] = {}
        self._words: set[str] = set()
        for name in _FILES:
            for meaning, phrase in _entries(mappings, f"lesions/{name}.toml"):
                self._add(meaning, phrase)
        self.prefixes = {key[:length] for key in self.meanings for length in range(1, len(key))}
        self._by_shape = {_shape(word): word for word in sorted(self._words) if len(word) >= _SHORTEST_MENDED_WORD}
        self.digest = hashlib.sha256(repr(sorted(self.meanings.items())).encode()).hexdigest()[:12]

    def spelling(self, word: str) -> str:
        """The word, or the known word that a scanner would misread as it ("n0dule", "1obe")."""
        return word if word in self._words else self._by_shape.get(_shape(word), word)

    def kinds(self, words: str) -> set[str]:
        return {kind for kind, _ in self.meanings.get("".join(_WORD.findall(words.lower())), ())}

    def _add(self, meaning: Meaning, phrase: str) -> None:
        words = _WORD.findall(phrase.lower())
        key = "".join(words)
        known = self.meanings.get(key, ())
        if not key or meaning in known:
            return
        if any(kind == meaning[0] for kind, _ in known):
            raise ConfigurationError(f'The lesion vocabulary has "{phrase}" under two keys of [{meaning[0]}].')
        self._words.update(words)
        self.meanings[key] = (*known, meaning)


def _shape(word: str) -> str:
    return word.replace("rn", "m").translate(_LOOK_ALIKES)


def _entries(mappings: Mappings, name: str) -> Iterator[tuple[Meaning, str]]:
    for kind, table in mappings.toml(name).items():
        if kind not in _KEYS or not isinstance(table, dict):
            raise ConfigurationError(f"The mapping {name} has [{kind}], which is not a table of the vocabulary.")
        for key, patterns in table.items():
            if key not in _KEYS[kind]:
                raise ConfigurationError(f"In {name}, [{kind}] has {key}; its keys are {', '.join(_KEYS[kind])}.")
            if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
                raise ConfigurationError(f"In {name}, {key} of [{kind}] must be a list of quoted phrases.")
            for pattern in patterns:
                yield from (((kind, key), phrase) for phrase in expand(pattern, name))
