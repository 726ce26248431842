"""Lesions and a report's particulars as JSON, in the names and values of a labelled file."""

from collections.abc import Iterable
from dataclasses import fields

from radrelay.core.lesions import Lesion, Particulars, Span, Stated

VALUE_FIELDS = tuple(field.name for field in fields(Lesion) if field.name not in ("quote", "sequence", "disputes"))
_PARTICULARS = tuple(field.name for field in fields(Particulars) if field.name != "recommendations")


def as_label(lesion: Lesion, text: str) -> dict[str, object]:
    """Every field is there, null where the text does not say; `spans` has the offsets of those that it does."""
    values, spans = _values_and_spans(lesion, VALUE_FIELDS)
    rest = {"spans": {"quote": _offsets(lesion.quote)} | spans, "disputes": list(lesion.disputes)}
    return {"sequence": lesion.sequence, "quote": lesion.quote.of(text)} | values | rest


def particulars_label(particulars: Particulars) -> dict[str, object]:
    values, spans = _values_and_spans(particulars, _PARTICULARS)
    values["recommendations"] = [stated.value for stated in particulars.recommendations]
    spans["recommendations"] = [_offsets(stated.span) for stated in particulars.recommendations]
    return values | {"spans": spans}


def _values_and_spans(holder: object, names: Iterable[str]) -> tuple[dict[str, object], dict[str, object]]:
    values: dict[str, object] = dict.fromkeys(names)
    spans: dict[str, object] = {}
    for name in values:
        stated: Stated[object] | None = getattr(holder, name)
        if stated:
            values[name] = list(stated.value) if isinstance(stated.value, tuple) else stated.value
            spans[name] = _offsets(stated.span)
    return values, spans


def _offsets(span: Span) -> list[int]:
    return [span.start, span.end]
