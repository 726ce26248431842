"""A branch of a starter model: DINOv2 with low-rank updates, and attention pooling for each target."""

import time
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from .data import BATCH
from .dinov2 import WIDTH, Dinov2, patches_of

_DEPTH, _RANK, _POOLED_BLOCKS = 9, 16, (-3, -1)
_BACKBONE_RATE, _HEAD_RATE, _WEIGHT_DECAY = 5e-4, 1e-3, 0.05
_WARM_UP_SHARE = 0.1
_TRACED_BLOCKS = 4


class Tuned(nn.Module):
    def __init__(self, grid: tuple[int, int], targets: int) -> None:
        super().__init__()
        self.backbone = Dinov2(grid, _DEPTH, _RANK)
        self.standardise = nn.BatchNorm1d(len(_POOLED_BLOCKS) * WIDTH, affine=False)
        self.mix = nn.Linear(len(_POOLED_BLOCKS) * WIDTH, WIDTH)
        self.places = nn.Parameter(0.3 * torch.randn(1, WIDTH, 4, 4))
        self.attention, self.value = nn.Linear(WIDTH, targets), nn.Linear(WIDTH, targets)
        self.prior = nn.Parameter(torch.zeros(targets))
        nn.init.zeros_(self.value.weight)

    def forward(self, images: Tensor) -> Tensor:
        return self.parts(self.backbone(images)).sum(dim=2)

    def parts(self, layers: list[Tensor]) -> Tensor:
        """Images by targets by patches: what each patch adds to the logit."""
        patches = self.standardise(patches_of(layers, _POOLED_BLOCKS).transpose(1, 2)).transpose(1, 2)
        places = functional.interpolate(3 * self.places, self.backbone.grid, mode="bilinear").flatten(2).transpose(1, 2)
        hidden = functional.dropout(functional.gelu(self.mix(patches) + places), 0.2, self.training)
        return (self.attention(hidden).softmax(dim=1) * self.value(hidden)).transpose(1, 2)

    def traced(self, parts: Tensor, layers: list[Tensor]) -> Tensor:
        """Follows what raised each logit back through the last blocks, to the patches that it was gathered from."""
        heat = functional.pad(parts.relu(), (1, 0))
        for back in range(1, _TRACED_BLOCKS + 1):
            gathered = heat @ self.backbone.blocks[-back].sources(layers[-back - 1])
            heat = gathered if back == 1 else (heat + gathered) / 2
        return heat[:, :, 1:]


def fine_tune(
    tuned: Tuned, pixels: Tensor, targets: Tensor, weights: Tensor, vary: Callable[[Tensor], Tensor], epochs: int
) -> None:
    """A target runs from 0 to 1, and is NaN where it is unknown."""
    tuned.prior.data = targets.nanmean(dim=0).logit()
    updates = list(tuned.backbone.parameters())
    head = [parameter for name, parameter in tuned.named_parameters() if not name.startswith("backbone.")]
    groups = [{"params": updates, "lr": _BACKBONE_RATE}, {"params": head, "lr": _HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY)
    steps_an_epoch = len(pixels) // BATCH
    steps = epochs * steps_an_epoch
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (_WARM_UP_SHARE * steps), 1) * (1 - step / steps)
    )
    tuned.train()
    tuned.backbone.precision = torch.bfloat16
    for block in tuned.backbone.blocks:
        block.compile(dynamic=False)
    started = time.monotonic()
    for epoch in range(epochs):
        total = 0.0
        for batch in torch.randperm(len(pixels)).split(BATCH)[:steps_an_epoch]:
            logits, wanted = tuned(vary(pixels[batch])) + tuned.prior, targets[batch]
            loss = functional.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), weights * ~wanted.isnan())
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(tuned.parameters(), 0.5)
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch + 1}: loss {total / steps_an_epoch:.4f}, {time.monotonic() - started:.0f} s", flush=True)
