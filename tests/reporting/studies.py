"""Readings for the reporting tests."""

from radrelay.core.producers import Producer
from radrelay.core.readings import Reading, Score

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
