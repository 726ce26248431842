"""How the packs were made. They run from a checkout with the `export` extra; the service imports none of them."""

from pathlib import Path

from radrelay.imaging.manifest import MANIFEST_FILE, Manifest

STARTER = Path(__file__).parents[1] / "starter"


def write_manifest(manifest: Manifest) -> None:
    (STARTER / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
