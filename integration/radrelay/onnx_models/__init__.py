"""Published model files from the Hugging Face hub, and onnxruntime sessions to run them."""

import os

# Both libraries read these once, on import, and otherwise report usage to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from radrelay.onnx_models.hub import verified_file
from radrelay.onnx_models.probes import image_like
from radrelay.onnx_models.requirements import require_device
from radrelay.onnx_models.runtime import Device, return_freed_memory
from radrelay.onnx_models.session import Session

__all__ = ["Device", "Session", "image_like", "require_device", "return_freed_memory", "verified_file"]
