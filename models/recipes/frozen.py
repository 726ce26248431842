"""A branch of a starter model: ridge regression on frozen DINOv2 features, pooled on a coarse grid.

It sees where things are and how large, which attention pooling does not, so the two branches err differently.
"""

import numpy as np
import torch
from sklearn.model_selection import GroupKFold
from torch import Tensor, nn
from torch.nn import functional

from .dinov2 import WIDTH, Dinov2, patches_of

# Middle blocks keep more of an opacity's texture and place than the last, which describes the whole scene.
_POOLED_BLOCKS = (3, 5, 7, 9)
_PENALTY_A_VIEW = 2.0
_FOLDS = 5


class Frozen(nn.Module):
    def __init__(self, grid: tuple[int, int], cells: tuple[int, int], targets: int) -> None:
        super().__init__()
        self.backbone = Dinov2(grid, max(_POOLED_BLOCKS) + 1)
        # Cells by patches: each cell's share of each patch.
        self.pooling = functional.adaptive_avg_pool2d(torch.eye(grid[0] * grid[1]).unflatten(1, grid), cells)
        self.pooling = self.pooling.flatten(1).T.contiguous()
        self.weight = torch.zeros(len(self.pooling), len(_POOLED_BLOCKS) * WIDTH, targets)
        self.offset = torch.zeros(len(self.pooling), targets)

    def pooled(self, layers: list[Tensor]) -> Tensor:
        return self.pooling @ patches_of(layers, _POOLED_BLOCKS)

    def forward(self, layers: list[Tensor]) -> Tensor:
        """Images by targets by patches: what each patch adds to the prediction."""
        cells = (self.pooled(layers).transpose(0, 1) @ self.weight).transpose(0, 1) - self.offset
        return cells.transpose(1, 2) @ self.pooling


def fit_ridge(frozen: Frozen, views: Tensor, targets: Tensor, patients: list[str]) -> Tensor:
    """`views` is views by images by cells by channels, and its first view is the unchanged one.

    Returns each image's prediction by a fit that saw no view of any image of its patient.
    """
    features = views.flatten(0, 1).flatten(1)
    mean, deviation = features.mean(dim=0), features.std(dim=0)
    features = (features - mean) / deviation
    # Features outnumber images, so the dual form is the smaller.
    kernel = features @ features.T / features.shape[1]

    def duals(images: Tensor) -> Tensor:
        solved = torch.zeros(len(kernel), targets.shape[1])
        chosen = torch.isin(torch.arange(len(targets)), images)[:, None] & ~targets.isnan()
        for known in chosen.unique(dim=1).T:
            columns, rows = (known == chosen.T).all(dim=1), known.repeat(len(views))
            wanted = targets[known][:, columns]
            system = kernel[rows][:, rows] + _PENALTY_A_VIEW * len(views) * torch.eye(int(rows.sum()))
            solution = torch.linalg.solve(system, (wanted - wanted.mean(dim=0)).repeat(len(views), 1))
            solved[rows[:, None] & columns] = solution.flatten()
        return solved

    held_out = torch.empty_like(targets)
    for fitted, unseen in GroupKFold(_FOLDS, shuffle=True, random_state=0).split(np.array(patients), groups=patients):
        held_out[unseen] = kernel[unseen] @ duals(torch.from_numpy(fitted))
    weight = features.T @ duals(torch.arange(len(targets))) / features.shape[1] / deviation[:, None]
    frozen.weight = weight.view(frozen.weight.shape)
    frozen.offset = (weight * mean[:, None]).view(frozen.weight.shape).sum(dim=1)
    return held_out
