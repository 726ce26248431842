"""How `read` and `study` show a reading."""

from collections.abc import Iterable
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from radrelay.cli.output import print_table, print_text
from radrelay.core.errors import ConfigurationError
from radrelay.core.readings import Reading, Score

if TYPE_CHECKING:
    from PIL.Image import Image

HeatMapsOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Save a heat map of each flagged finding here, as a PNG file.")
]


class HeatMapFolder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def save(self, stem: str, overlays: Iterable[tuple[Score, "Image"]]) -> list[str]:
        """No file is replaced: images in different folders often share a name."""
        saved = []
        try:
            self._path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for score, image in overlays:
                names = (f"{stem[:120]}.{score.finding}{f'.{n}' if n > 1 else ''}.png" for n in count(1))
                path = next(self._path / name for name in names if not (self._path / name).exists())
                image.save(path, compress_level=1)
                saved.append(str(path))
        except OSError as error:
            raise ConfigurationError(f"A heat map cannot be saved in {self._path}: {error.strerror}.") from error
        return saved


def reading_fields(reading: Reading) -> dict[str, object]:
    flagged = (score for score in reading.scores if score.flagged)
    return {
        "domain": reading.domain,
        "scores": {score.finding: score.probability for score in reading.scores},
        "flagged": {
            score.finding: {"grade": score.grade and asdict(score.grade), "regions": list(map(asdict, score.regions))}
            for score in flagged
        },
        "not_assessed": [score.finding for score in reading.scores if not score.assessed],
        "model": reading.model and f"{reading.model.name} {reading.model.version}",
        "not_analysed": reading.not_analysed,
    }


def print_scores(name: str, reading: Reading) -> None:
    print_text(f"{name}: {reading.domain or 'no known domain'}\n")
    if reading.scores:
        print_table(("Finding", "Score", "Operating point", "Outcome"), map(_row, reading.scores))


def _row(score: Score) -> tuple[str, ...]:
    outcome = "flagged" if score.flagged else "not flagged" if score.assessed else "not assessed"
    parts = [part.label for part in (score.grade, *score.regions) if part]
    return score.label, f"{score.probability:.3f}", f"{score.threshold:.3f}", ", ".join([outcome, *parts])
