"""From an archive or a file to what the image models make of it."""

import os

# Both libraries read these once, on import, and otherwise report usage to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
