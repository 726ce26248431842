"""Labelled pictures, and the backbone's features for them.

A data folder has a subfolder for each set, whose `labels.csv` gives `file`, `patient_id`, `labels` and `split`.
"""

import csv
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from radrelay.imaging.backbone import Backbone, Features
from radrelay.imaging.pixels import picture_pixels
from radrelay.imaging.preprocess import Pixels

Row = dict[str, str]
Variation = Callable[[Pixels, np.random.Generator], Pixels]

UNCOVERED_LABELS = ("other_medical", "non_medical", "chest_lateral")


def read_rows(folder: Path, *splits: str) -> list[Row]:
    with (folder / "labels.csv").open(encoding="utf-8", newline="") as file:
        return [row | {"file": str(folder / row["file"])} for row in csv.DictReader(file) if row["split"] in splits]


def truth(rows: Sequence[Row], findings: Sequence[str]) -> Pixels:
    """Images by findings, True where the finding is present."""
    return np.array([[finding in row["labels"].lower().split("|") for finding in findings] for row in rows])


def unchanged(pixels: Pixels, _: np.random.Generator) -> Pixels:
    return pixels


def jittered(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """As another radiographer and another machine might have taken it."""
    image = Image.fromarray(pixels).rotate(random.uniform(-5, 5), Image.Resampling.BICUBIC)
    left, top, right, bottom = random.uniform(0, 0.08, 4) * (image.size * 2)
    image = image.crop((left, top, image.width - right, image.height - bottom))
    return np.asarray((np.asarray(image) / 255) ** np.exp(random.uniform(-0.5, 0.5)))


def features(backbone: Backbone, rows: Sequence[Row], vary: Variation = unchanged, seed: int = 0) -> Iterator[Features]:
    for row in rows:
        path = Path(row["file"])
        random = np.random.default_rng([seed, zlib.crc32(path.name.encode())])
        yield backbone.run(vary(picture_pixels(path), random))
