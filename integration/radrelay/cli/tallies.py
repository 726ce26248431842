"""Precision, recall and F1, as `radrelay evaluate` prints them."""

from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import TYPE_CHECKING

from radrelay.cli.output import print_table

if TYPE_CHECKING:
    from radrelay.lesions.scoring import Tally


def tally_figures(tally: "Tally") -> dict[str, object]:
    return {"precision": tally.precision, "recall": tally.recall, "f1": tally.f1} | asdict(tally)


def print_tallies(heading: str, tallies: Mapping[str, "Tally"]) -> None:
    print_table(
        (heading, "Precision", "Recall", "F1", "Right", "Found", "Labelled"),
        (
            (name, *("-" if part is None else f"{part:.3f}" for part in (t.precision, t.recall, t.f1)), *astuple(t))
            for name, t in tallies.items()
        ),
    )
