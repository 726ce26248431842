"""Tidies what torch's ONNX exporter writes."""

from typing import Any

_NOTES = ("doc_string", "metadata_props", "value_info")


def strip_notes(model: Any) -> None:
    """The notes hold stack traces, and so the machine's paths. Subgraphs and functions have notes of their own."""
    for field in model.DESCRIPTOR.fields:
        if field.name in _NOTES:
            model.ClearField(field.name)
        elif field.message_type and (field.is_repeated or model.HasField(field.name)):
            held = getattr(model, field.name)
            for part in held if field.is_repeated else [held]:
                strip_notes(part)
