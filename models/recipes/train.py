"""Fits the starter pack's heads and operating points on the train and val splits. It never opens the test split.

python -m models.recipes.train DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import safetensors.numpy
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from radrelay.imaging.backbone import Backbone, Floats
from radrelay.imaging.manifest import ChestSpec, read_manifest
from radrelay.imaging.pack import HEADS_FILE, layout, unit
from radrelay.imaging.preprocess import Pixels

from . import STARTER, write_manifest
from .data import UNCOVERED_LABELS, Row, Variation, features, jittered, read_rows, truth, unchanged

SPLITS = ("train", "val")
CHEST_VIEWS: tuple[Variation, ...] = (unchanged, jittered, jittered, jittered)
DOMAIN_VIEWS: tuple[Variation, ...] = (unchanged, jittered)
RIDGE_PENALTIES = (3, 6, 12, 24)
DOMAIN_INVERSE_PENALTY = 100
SPECIFICITY = 0.9
DECLINED_FRONTALS = 0.01


def spoiled(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """What the chest head must not score: a negative, an upside-down picture, noise or a blank."""
    kinds = (255 - pixels, pixels[::-1], random.random(pixels.shape[:2]), np.zeros_like(pixels))
    return kinds[random.choice(len(kinds), p=(0.4, 0.4, 0.1, 0.1))]


def fit_domains(backbone: Backbone, rows: list[Row], domains: list[str], chest_domain: str) -> dict[str, Floats]:
    none = len(domains)
    classes = [none if row["labels"] in UNCOVERED_LABELS else domains.index(row["labels"]) for row in rows]
    chests = [row for row in rows if row["labels"] == chest_domain]
    views = [features(backbone, rows, vary, seed) for seed, vary in enumerate(DOMAIN_VIEWS)]
    inputs = [unit(found.summary) for view in (*views, features(backbone, chests, spoiled)) for found in view]
    model = LogisticRegression(C=DOMAIN_INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    model.fit(inputs, classes * len(views) + [none] * len(chests))
    return {"domain.weight": model.coef_.astype(np.float32), "domain.bias": model.intercept_.astype(np.float32)}


def fit_layout(backbone: Backbone, rows: list[Row], spec: ChestSpec) -> dict[str, Floats]:
    """The mean frontal chest. It needs no lateral ones, of which the data has next to none."""
    layouts = np.stack([layout(found.patches) for found in features(backbone, rows)])
    template = unit(layouts.mean(axis=0))
    spec.min_layout_match = round(float(np.quantile(layouts @ template, DECLINED_FRONTALS)), 3)
    return {"chest.layout": template.astype(np.float16)}


def out_of_fold(kernel: Floats, targets: Floats, patients: list[str], penalty: float) -> Floats:
    """Each unchanged image's prediction, by a model that saw no view of any image of its patient."""
    predictions = np.empty((len(patients), targets.shape[1]), np.float32)
    for fitted, held_out in GroupKFold(5, shuffle=True, random_state=0).split(patients, groups=patients):
        views = np.concatenate([fitted + first for first in range(0, len(kernel), len(patients))])
        model = KernelRidge(alpha=penalty, kernel="precomputed").fit(kernel[np.ix_(views, views)], targets[views])
        predictions[held_out] = model.predict(kernel[np.ix_(held_out, views)])
    return predictions


def fit_chest(backbone: Backbone, rows: list[Row], spec: ChestSpec) -> dict[str, Floats]:
    """Ridge regression, solved in its dual form as features outnumber images, then Platt scaling."""
    present = truth(rows, [output.finding for output in spec.outputs])
    targets = np.tile(present - present.mean(axis=0), (len(CHEST_VIEWS), 1)).astype(np.float32)
    scaler = StandardScaler(copy=False)
    views = (features(backbone, rows, vary, seed) for seed, vary in enumerate(CHEST_VIEWS))
    inputs = scaler.fit_transform(np.stack([found.regions for view in views for found in view]))
    kernel = inputs @ inputs.T / inputs.shape[1]

    patients = [row["patient_id"] for row in rows]
    trials = {penalty: out_of_fold(kernel, targets, patients, penalty) for penalty in RIDGE_PENALTIES}
    penalty = max(trials, key=lambda penalty: roc_auc_score(present, trials[penalty]))
    print(f"Penalty {penalty}; cross-validated AUROC", roc_auc_score(present, trials[penalty], average=None).round(3))
    dual = KernelRidge(alpha=penalty, kernel="precomputed").fit(kernel, targets).dual_coef_
    weight = dual.T @ inputs / inputs.shape[1] / scaler.scale_

    intercepts = []
    for index, output in enumerate(spec.outputs):
        # A rare finding's predictions are so small that, unscaled, the solver would stop before it had moved.
        spread = trials[penalty][:, index].std()
        predictions, labels = trials[penalty][:, [index]] / spread, present[:, index]
        platt = LogisticRegression().fit(predictions, labels)
        weight[index] *= platt.coef_.item() / spread
        intercepts.append(platt.intercept_.item())
        output.threshold = round(float(np.quantile(platt.predict_proba(predictions[~labels])[:, 1], SPECIFICITY)), 5)
        output.test_auroc = None
    weight = weight.astype(np.float16)
    return {"chest.weight": weight, "chest.bias": (np.array(intercepts) - weight @ scaler.mean_).astype(np.float32)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    manifest = read_manifest(STARTER)
    backbone = Backbone(manifest.backbone, STARTER)
    chests = read_rows(data / "chest", *SPLITS)
    heads = (
        fit_domains(backbone, read_rows(data / "domains", *SPLITS), list(manifest.domains), manifest.chest.domain)
        | fit_layout(backbone, chests, manifest.chest)
        | fit_chest(backbone, chests, manifest.chest)
    )
    # safetensors writes an array's memory as it lies, and scikit-learn's lies column by column.
    tensors = {name: np.ascontiguousarray(array) for name, array in heads.items()}
    (STARTER / HEADS_FILE).write_bytes(safetensors.numpy.save(tensors))
    write_manifest(manifest)


if __name__ == "__main__":
    main()
