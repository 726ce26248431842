"""A lesion as JSON, in the names and values of a labelled file."""

from dataclasses import fields

from radrelay.core.lesions import Lesion, Stated

VALUE_FIELDS = tuple(field.name for field in fields(Lesion) if field.name not in ("quote", "disputes"))


def as_label(lesion: Lesion, text: str) -> dict[str, object]:
    """Every field is there, null where the text does not say; `spans` has the offsets of those that it does."""
    label: dict[str, object] = {"quote": lesion.quote.of(text)}
    spans = {"quote": [lesion.quote.start, lesion.quote.end]}
    for name in VALUE_FIELDS:
        stated: Stated[object] | None = getattr(lesion, name)
        label[name] = None
        if stated:
            label[name] = list(stated.value) if isinstance(stated.value, tuple) else stated.value
            spans[name] = [stated.span.start, stated.span.end]
    return label | {"spans": spans, "disputes": list(lesion.disputes)}
