"""Takes the tensors out of a TorchXRayVision DenseNet file without running anything that it names.

The file is a whole module in torch's format from before 1.6, which `weights_only=True` cannot open.
"""

import pickle
import warnings
from collections.abc import Iterator
from io import BytesIO
from types import SimpleNamespace
from typing import Any

import torch

from radrelay.core.errors import ConfigurationError

# torch resolves the storage classes itself.
_BUILDERS = {"collections.OrderedDict", "torch._utils._rebuild_parameter", "torch._utils._rebuild_tensor_v2"}
_LAYERS = {
    "torch.nn.modules.activation.ReLU",
    "torch.nn.modules.batchnorm.BatchNorm2d",
    "torch.nn.modules.container.Sequential",
    "torch.nn.modules.conv.Conv2d",
    "torch.nn.modules.linear.Linear",
    "torch.nn.modules.pooling.AvgPool2d",
    "torch.nn.modules.pooling.MaxPool2d",
    "torchxrayvision.models.DenseNet",
    "torchxrayvision.models._DenseBlock",
    "torchxrayvision.models._DenseLayer",
    "torchxrayvision.models._Transition",
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" in _LAYERS:
            return type(name, (), {})  # holds the layer's attributes, and has none of its code
        if f"{module}.{name}" in _BUILDERS:
            return super().find_class(module, name)
        raise ConfigurationError(f"The weights file was refused: it names {module}.{name}, which no DenseNet needs.")


def state_of(content: bytes) -> dict[str, Any]:
    # torch would hand a TorchScript archive to its interpreter, past the unpickler.
    if not content.startswith(pickle.PROTO):
        raise ConfigurationError("The weights file was refused: it is not in the published format.")
    restricted = SimpleNamespace(
        __name__=__name__, Unpickler=_Unpickler, load=lambda file, **options: _Unpickler(file, **options).load()
    )
    with warnings.catch_warnings(action="ignore"):  # that the stand-ins have no source
        saved = torch.load(BytesIO(content), map_location="cpu", pickle_module=restricted, weights_only=False)
    return dict(_tensors(saved, ""))


def _tensors(layer: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, tensor in (layer._parameters | layer._buffers).items():
        if tensor is not None:
            yield prefix + name, tensor
    for name, child in layer._modules.items():
        yield from _tensors(child, f"{prefix}{name}.")
