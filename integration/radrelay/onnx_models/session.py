"""An ONNX graph, opened on the CPU or the GPU."""

from collections.abc import Mapping, Sequence

from radrelay.core.errors import ConfigurationError
from radrelay.onnx_models.probes import image_like
from radrelay.onnx_models.requirements import require_device
from radrelay.onnx_models.runtime import Array, Device, Weights, open_session


class Session:
    """Threads may share one. On the GPU it takes one input, and one image a call."""

    def __init__(
        self, graph: bytes, weights: Weights | None = None, device: Device = "cpu", probes: Array | None = None
    ) -> None:
        """`weights` fill a graph that was saved without them.

        `probes` is a batch of typical inputs, on which the GPU must agree with the CPU. By default they are pictures
        from 0 to 1, in the shape that the graph declares, which must then be fixed but for the batch axis.
        """
        require_device(device)
        cpu = open_session(graph, weights)
        self.input_names: list[str] = [each.name for each in cpu.get_inputs()]
        self.output_names: list[str] = [each.name for each in cpu.get_outputs()]
        self.mode = "cpu, fp32"
        self._run = cpu.run
        if device == "cuda":
            from radrelay.onnx_models.gpu import GpuSession  # needs the `gpu` extra

            if len(self.input_names) != 1:
                raise ConfigurationError(f"On a GPU a graph must take one input, not {self.input_names}.")
            images = image_like(cpu.get_inputs()[0].shape[1:]) if probes is None else probes
            gpu = GpuSession(graph, weights, cpu, images, device)
            self.mode, self._run = gpu.mode, gpu.run

    def run(self, outputs: Sequence[str], inputs: Mapping[str, Array]) -> list[Array]:
        """A fault of the GPU is a TemporaryError."""
        return list(self._run(outputs, inputs))
