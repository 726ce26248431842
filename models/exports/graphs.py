"""Tidies what torch's ONNX exporter writes."""

from collections.abc import Sequence
from typing import Any

_NOTES = ("doc_string", "metadata_props", "value_info")


def strip_notes(model: Any) -> None:
    """The notes hold stack traces, and so the machine's paths. Subgraphs and functions have notes of their own."""
    for field, held in model.ListFields():
        if field.name in _NOTES:
            model.ClearField(field.name)
        elif field.message_type:
            for part in held if isinstance(held, Sequence) else [held]:
                strip_notes(part)
