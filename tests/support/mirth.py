"""The shipped Mirth channels, by name."""

from pathlib import Path
from xml.etree import ElementTree

_FOLDER = Path(__file__).parents[2] / "mappings" / "mirth"
CHANNELS = {
    name: ElementTree.parse(_FOLDER / f"{name}.xml").getroot() for name in ("ehr-to-radrelay", "radrelay-to-ehr")
}
