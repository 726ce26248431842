"""Readings for the reporting tests."""

from radrelay.core.producers import Producer
from radrelay.core.readings import Part, Reading, Score

MODEL = Producer("starter", "1", "image-model")
FINDINGS = [
    "atelectasis", "cardiomegaly", "consolidation", "edema", "effusion", "emphysema", "fibrosis", "hernia",
    "infiltration", "mass", "nodule", "pleural_thickening", "pneumonia", "pneumothorax",
]  # fmt: skip
LABELS = {"effusion": "pleural effusion", "pleural_thickening": "pleural thickening"}


def score(finding, probability, threshold=0.5, assessed=True, label=None):
    return Score(finding, label or LABELS.get(finding, finding), f"cxr.{finding}", probability, threshold, assessed)


def image(*scores, **probabilities):
    return Reading("chest_xray", (*scores, *(score(*item) for item in probabilities.items())), MODEL)


def output(label, probability, grade=None, regions=()):
    """An output of any other model than the chest's."""
    parts = tuple(Part(region, probability) for region in regions)
    return Score(label, label, f"own.{label}", probability, 0.5, True, grade and Part(grade, 0.6), parts)


def knee(probability=0.95, grade=3):
    return Reading("knee_xray", (output("osteoarthritis", probability, f"Kellgren-Lawrence grade {grade}"),), MODEL)


def dental(*outputs):
    return Reading("dental_panoramic", outputs, MODEL)
