"""From a text to its lesions."""

from radrelay.core.lesions import Lesion, LesionType, Stated
from radrelay.lesions.grammar.lists import fold_lead_ins
from radrelay.lesions.grammar.mentions import VAGUE_TYPES, Mention
from radrelay.lesions.grammar.merging import merge_mentions
from radrelay.lesions.grammar.reader import MentionReader
from radrelay.lesions.grammar.sentences import Document
from radrelay.lesions.grammar.studies import assigned_category, best_procedure, report_procedure

_LARGEST_NODULE_MM = 30


def read_mentions(document: Document) -> list[Mention]:
    """Every naming of a lesion, those that are denied or outside the lung included."""
    return MentionReader(document).read()


def read_lesions(document: Document, mentions: list[Mention]) -> list[Lesion]:
    in_lung = [mention for mention in mentions if mention.site == "lung" and mention.assertion != "general"]
    if not in_lung:
        return []
    procedure, category = report_procedure(document), assigned_category(document)
    lesions = []
    for mention in merge_mentions(fold_lead_ins(in_lung), is_report=document.is_report):
        values = dict(mention.values)
        if study := best_procedure([procedure, values.get("procedure")]):
            values["procedure"] = procedure if procedure and document.is_report else study
        if category:
            values.setdefault("lung_rads", category)
        lesions.append(Lesion(mention.quote, _lesion_type(mention), mention.count, **values))  # type: ignore[arg-type]
    return lesions


def _lesion_type(mention: Mention) -> Stated[LesionType]:
    """The first noun that is not vague; between nodule and mass, the size decides."""
    named = [stated for stated in mention.types if stated.value not in VAGUE_TYPES] or mention.types
    by_type = {stated.value: stated for stated in reversed(named)}
    if "size_mm" in mention.values and {"nodule", "mass"} <= by_type.keys() and not mention.plural:
        return by_type["mass" if mention.values["size_mm"].value > _LARGEST_NODULE_MM else "nodule"]
    return named[0]
