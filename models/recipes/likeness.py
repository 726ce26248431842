"""How much a picture is laid out like a domain's own, from DINOv2 tokens and with no real counterexample.

Three cues are added, each in units of its spread: whether the anatomy of the picture's middle is found anywhere,
how far the whole lies from the domain's usual pictures, and a classifier trained against made-up counterexamples.
"""

import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import normalize

_USUAL_DIRECTIONS = 32


class Likeness(nn.Module):
    def __init__(self, grid: tuple[int, int], genuine: Tensor, counterexamples: Tensor, held_out: Tensor) -> None:
        """Each tensor is images by tokens by channels. `held_out` are further genuine ones, which set the scale."""
        super().__init__()
        self.grid = grid
        patches = normalize(genuine[:, 1:], dim=2).mean(dim=0)
        self.mean_patch = patches.mean(dim=0)
        rows, columns = grid
        middle = (patches - self.mean_patch).unflatten(0, grid)[1 : 3 * rows // 4, columns // 3 : -(columns // 3)]
        self.anatomy = normalize(middle.flatten(0, 1), dim=1).T.contiguous()

        wholes = normalize(genuine[:, 0], dim=1)
        self.mean_whole = wholes.mean(dim=0)
        self.usual = torch.linalg.svd(wholes - self.mean_whole, full_matrices=False).Vh[:_USUAL_DIRECTIONS].contiguous()

        examples = self._layout(torch.cat([genuine, counterexamples]))
        classifier = LogisticRegression(class_weight="balanced")
        classifier.fit(examples, [1] * len(genuine) + [0] * len(counterexamples))
        self.weight = torch.from_numpy(classifier.coef_).float().T.contiguous()

        cues = self._cues(held_out)
        self.centre = cues.mean(dim=0)
        self.scale = cues.std(dim=0) * ((cues - self.centre) / cues.std(dim=0)).sum(dim=1).std()

    def forward(self, tokens: Tensor) -> Tensor:
        """In standard deviations of genuine pictures, from their mean."""
        return ((self._cues(tokens) - self.centre) / self.scale).sum(dim=1)

    def _cues(self, tokens: Tensor) -> Tensor:
        patches = normalize(normalize(tokens[:, 1:], dim=2) - self.mean_patch, dim=2)
        found = (patches @ self.anatomy).amax(dim=1).mean(dim=1)
        whole = normalize(tokens[:, 0], dim=1) - self.mean_whole
        unusual = (whole - whole @ self.usual.T @ self.usual).norm(dim=1)
        return torch.stack([found, -unusual, (self._layout(tokens) @ self.weight)[:, 0]], dim=1)

    def _layout(self, tokens: Tensor) -> Tensor:
        """The change from side to side: a frontal chest goes lung, mediastinum, lung, and a lateral one does not."""
        patches = tokens[:, 1:].unflatten(1, self.grid)
        across = (patches - patches.mean(dim=2, keepdim=True)).flatten(1)
        return torch.cat([normalize(across, dim=1), normalize(tokens[:, 0], dim=1)], dim=1)
