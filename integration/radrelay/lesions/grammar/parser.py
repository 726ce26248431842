"""From a text to its lesions."""

import gc
from dataclasses import dataclass
from typing import Any

from radrelay.core.lesions import Lesion, LesionType, Procedure, Stated
from radrelay.lesions.grammar.lists import fold_lead_ins
from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention
from radrelay.lesions.grammar.merging import merge_mentions
from radrelay.lesions.grammar.places import lobe_at
from radrelay.lesions.grammar.reader import MentionReader
from radrelay.lesions.grammar.sentences import Document, read_document
from radrelay.lesions.grammar.studies import assigned_category, report_procedure
from radrelay.lesions.vocabulary import Vocabulary

GRAMMAR_VERSION = "1"
"""Raise it with any change to what the grammar finds."""
_LARGEST_NODULE_MM = 30
_LONG_TEXT_CHARACTERS = 20_000


@dataclass(frozen=True, slots=True)
class Parse:
    document: Document
    mentions: list[Mention]
    """Every naming of a lesion, those that are denied or outside the lung included."""
    lesions: list[Lesion]
    sources: list[list[Mention]]
    """The mentions of each lesion."""
    procedure: Stated[Procedure] | None
    category: Stated[str] | None
    """The report's Lung-RADS category."""


def parse(text: str, vocabulary: Vocabulary) -> Parse:
    # A parse makes no reference cycles, and on a long text the collector's passes over its terms outgrow the work.
    paused = len(text) > _LONG_TEXT_CHARACTERS and gc.isenabled()
    if paused:
        gc.disable()
    try:
        return _parse(text, vocabulary)
    finally:
        if paused:
            gc.enable()


def _parse(text: str, vocabulary: Vocabulary) -> Parse:
    document = read_document(text, vocabulary)
    mentions = MentionReader(document).read()
    in_lung = [mention for mention in mentions if mention.site == "lung" and mention.assertion != "general"]
    merged = merge_mentions(fold_lead_ins(in_lung), is_report=document.is_report)
    procedure, category = report_procedure(document), assigned_category(document)
    lesions = []
    for mention in merged:
        values: dict[str, Any] = dict(mention.values)
        if procedure and (document.is_report or "procedure" not in values):
            values["procedure"] = procedure
        if mention.level and (lobe := lobe_at(str(mention.get("laterality")), mention.level.value)):
            values.setdefault("lobe", Stated(lobe, mention.level.span))
        if category:
            values.setdefault("lung_rads", category)
        lesions.append(Lesion(mention.quote, _lesion_type(mention), mention.count, **values, disputes=mention.disputes))
    return Parse(document, mentions, lesions, [[mention, *mention.repeats] for mention in merged], procedure, category)


def _lesion_type(mention: Mention) -> Stated[LesionType]:
    """The first noun that is not vague; between nodule and mass, the size decides."""
    named = [stated for stated in mention.types if stated.value not in VAGUE_TYPES]
    if not named:
        return min(mention.types, key=lambda stated: VAGUE_TYPES.index(stated.value))
    by_type = {stated.value: stated for stated in reversed(named)}
    if "size_mm" in mention.values and {"nodule", "mass"} <= by_type.keys() and not mention.plural:
        return by_type["mass" if mention.values["size_mm"].value > _LARGEST_NODULE_MM else "nodule"]
    return named[0]
