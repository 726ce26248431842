"""Prints the model card's figures for the test split, and records each output's AUROC in the manifest.

python -m models.recipes.evaluate DATA_FOLDER
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from radrelay.imaging.pack import Pack

from . import STARTER, write_manifest
from .data import UNCOVERED_LABELS, Row, features, read_rows, truth

FIVE_FINDINGS = ("atelectasis", "cardiomegaly", "consolidation", "edema", "effusion")
RESAMPLES = 1000


def evaluate_chest(pack: Pack, rows: list[Row]) -> None:
    outputs = pack.manifest.chest.outputs
    findings = [output.finding for output in outputs]
    results = [(pack.identify(found), pack.chest_scores(found)) for found in features(pack.backbone, rows)]
    scores = np.array([[score.probability for score in image_scores] for _, image_scores in results])
    present = truth(rows, findings)
    aurocs = roc_auc_score(present, scores, average=None)

    # A patient's images are alike, so it is patients that are resampled.
    patients, patient_of = np.unique([row["patient_id"] for row in rows], return_inverse=True)
    draws = np.random.default_rng(0).multinomial(len(patients), np.full(len(patients), 1 / len(patients)), RESAMPLES)
    samples = (np.repeat(np.arange(len(rows)), draw[patient_of]) for draw in draws)
    resampled = np.array([roc_auc_score(present[sample], scores[sample], average=None) for sample in samples])

    def auroc(columns: list[int]) -> str:
        low, high = np.nanpercentile(resampled[:, columns].mean(axis=1), [2.5, 97.5])
        return f"{aurocs[columns].mean():.3f} ({low:.2f}–{high:.2f})"

    flagged = scores >= [output.threshold for output in outputs]
    print("| Finding | Positives | AUROC (95% interval) | Sensitivity | Specificity | Reported |")
    for index, output in enumerate(outputs):
        output.test_auroc = round(float(aurocs[index]), 4)
        flags, positive = flagged[:, index], present[:, index]
        output.test_positives = int(positive.sum())
        print(
            f"| {output.finding} | {positive.sum()} | {auroc([index])} | {flags[positive].mean():.0%} "
            f"| {1 - flags[~positive].mean():.0%} | {'yes' if output.assessed else 'no'} |"
        )
    print("Mean of five:", auroc([findings.index(finding) for finding in FIVE_FINDINGS]))
    print("Mean of all:", auroc(list(range(len(findings)))))
    any_flag = flagged[~present.any(axis=1)][:, [output.assessed for output in outputs]].any(axis=1)
    print(f"Images with no finding that get a flag: {any_flag.sum()} of {any_flag.size}")
    print(f"Identified, of {len(rows)} chests of {len(patients)} patients:", Counter(domain for domain, _ in results))


def evaluate_domains(pack: Pack, rows: list[Row]) -> None:
    found = map(pack.identify, features(pack.backbone, rows))
    outcomes = Counter(zip((row["labels"] for row in rows), found, strict=True))
    right = 0
    for (label, domain), count in sorted(outcomes.items(), key=str):
        print(f"{label} read as {domain}: {count}")
        right += count * (domain == (None if label in UNCOVERED_LABELS else label))
    print(f"Domain right: {right} of {len(rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    pack = Pack(STARTER)
    evaluate_chest(pack, read_rows(data / "chest", "test"))
    evaluate_domains(pack, read_rows(data / "domains", "test"))
    write_manifest(pack.manifest)


if __name__ == "__main__":
    main()
