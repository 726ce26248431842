"""DINOv2-small in torch, frozen or with low-rank updates (LoRA), holding each weight under its published name."""

from functools import cache
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from radrelay.imaging.manifest import Published
from radrelay.onnx_models import verified_file

PUBLISHED = Published(
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    file="model.safetensors",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
PATCH, WIDTH, DEPTH = 14, 384, 12

_HEADS, _PUBLISHED_GRID, _EPSILON = 6, 37, 1e-6
_SCALE = (WIDTH // _HEADS) ** -0.5
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@cache
def published_weights() -> dict[str, Any]:
    content = verified_file(PUBLISHED.repository, PUBLISHED.revision, PUBLISHED.file, PUBLISHED.sha256)
    weights: dict[str, Any] = safetensors.torch.load(content)
    return weights


class _Linear(nn.Module):
    def __init__(self, names: list[str], rank: int) -> None:
        super().__init__()
        self.weights = [published_weights()[f"{name}.weight"] for name in names]
        self.bias = nn.Parameter(torch.cat([published_weights()[f"{name}.bias"] for name in names]), bool(rank))
        inputs = self.weights[0].shape[1]
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5) if rank else None
        self.up = nn.Parameter(torch.zeros(len(self.bias), rank)) if rank else None

    def forward(self, tokens: Tensor) -> Tensor:
        weight = torch.cat(self.weights)
        if self.up is not None:
            weight = weight + self.up @ self.down
        return functional.linear(tokens, weight.to(tokens.dtype), self.bias.to(tokens.dtype))


class _Norm(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.weight, self.bias = (published_weights()[f"{name}.{part}"] for part in ("weight", "bias"))

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.layer_norm(tokens, (WIDTH,), self.weight, self.bias, _EPSILON)


class _Block(nn.Module):
    def __init__(self, name: str, rank: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = _Norm(f"{name}.norm1"), _Norm(f"{name}.norm2")
        self.qkv = _Linear([f"{name}.attention.attention.{part}" for part in ("query", "key", "value")], rank)
        self.mix = _Linear([f"{name}.attention.output.dense"], rank)
        self.fc1, self.fc2 = _Linear([f"{name}.mlp.fc1"], rank), _Linear([f"{name}.mlp.fc2"], rank)
        self.scale1, self.scale2 = (published_weights()[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))

    def forward(self, tokens: Tensor, precision: Any) -> Tensor:
        # Without a stated scale the exported graph computes one on the CPU, which rules out CUDA graphs.
        attended = functional.scaled_dot_product_attention(*self._heads(tokens, precision), scale=_SCALE)
        tokens = tokens + self.scale1 * self.mix(attended.transpose(1, 2).reshape(-1, tokens.shape[1], WIDTH))
        return tokens + self.scale2 * self.fc2(functional.gelu(self.fc1(self.norm2(tokens).to(precision))))

    def sources(self, tokens: Tensor) -> Tensor:
        """Images by tokens by tokens: the share of what each takes in that comes from each other."""
        query, key, value = self._heads(tokens, tokens.dtype)
        taken = ((_SCALE * query @ key.transpose(2, 3)).softmax(dim=3) * value.norm(dim=3)[:, :, None]).sum(dim=1)
        return taken / taken.sum(dim=2, keepdim=True)

    def _heads(self, tokens: Tensor, precision: Any) -> Any:
        projected = self.qkv(self.norm1(tokens).to(precision))
        return projected.view(-1, tokens.shape[1], 3, _HEADS, WIDTH // _HEADS).permute(2, 0, 3, 1, 4).unbind()


class Dinov2(nn.Module):
    """The first `depth` blocks, for pictures from 0 to 1 of `grid` patches."""

    def __init__(self, grid: tuple[int, int], depth: int, rank: int = 0) -> None:
        super().__init__()
        weights = published_weights()
        self.grid = grid
        self.precision = torch.float32
        self.blocks = nn.ModuleList(_Block(f"encoder.layer.{index}", rank) for index in range(depth))
        self.norm = _Norm("layernorm")
        self.projection = [weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias")]
        places = weights["embeddings.position_embeddings"]
        square = places[:, 1:].unflatten(1, (_PUBLISHED_GRID, _PUBLISHED_GRID)).permute(0, 3, 1, 2)
        places_of_patches = functional.interpolate(square, grid, mode="bicubic").flatten(2).transpose(1, 2)
        self.places = torch.cat([weights["embeddings.cls_token"] + places[:, :1], places_of_patches], dim=1)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Each block's tokens, of which the first is the class token."""
        mean, deviation = (torch.tensor(values).view(3, 1, 1) for values in (_IMAGENET_MEAN, _IMAGENET_DEVIATION))
        patches = functional.conv2d((images - mean) / deviation, *self.projection, stride=PATCH)
        layers = [functional.pad(patches.flatten(2).transpose(1, 2), (0, 0, 1, 0)) + self.places]
        for block in self.blocks:
            layers.append(block(layers[-1], self.precision))
        return layers[1:]


def patches_of(layers: list[Tensor], chosen: tuple[int, ...]) -> Tensor:
    """Images by patches by the chosen blocks' normalised channels."""
    return torch.cat([functional.layer_norm(layers[index][:, 1:], (WIDTH,)) for index in chosen], dim=2)
