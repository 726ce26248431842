"""Model packs on disk: finding one, reading its files against their checksums, and copying it."""

import hashlib
import shutil
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from radrelay.core.errors import ConfigurationError
from radrelay.core.producers import Producer
from radrelay.imaging.manifest import (
    MANIFEST_FILE,
    Manifest,
    PackFile,
    Published,
    ZeroShotIdentifierSpec,
    read_manifest,
    write_manifest,
)
from radrelay.onnx_models import verified_file

CARD_FILE = "README.md"
SHIPPED = Path(str(files("radrelay.models")))


@dataclass(frozen=True, slots=True)
class Pack:
    folder: Path
    manifest: Manifest

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder, read_manifest(folder))

    @property
    def producer(self) -> Producer:
        return Producer(name=self.manifest.name, version=self.manifest.version, kind="image-model")

    @property
    def files(self) -> list[PackFile]:
        named: list[PackFile | None] = []
        for network in self.manifest.networks:
            named += [network, network.weights]
            if isinstance(network, ZeroShotIdentifierSpec):
                named += [network.text_tower, network.tokenizer]
        return list({each.file: each for each in named if each}.values())

    def read(self, named: PackFile) -> bytes:
        path = self.folder / named.file
        if isinstance(named, Published) and not path.exists():
            return verified_file(named.repository, named.revision, named.file, named.sha256)
        content = _read(path)
        if (found := hashlib.sha256(content).hexdigest()) != named.sha256.lower():
            raise ConfigurationError(f"{path} is not the file that the manifest names: its SHA-256 is {found}.")
        return content

    def card(self) -> bytes:
        return _read(self.folder / CARD_FILE)

    def copy_to(self, folder: Path) -> "Pack":
        """A copy that needs no network. It appears whole, in place of any pack that was there."""
        try:
            if folder.exists() and any(folder.iterdir()) and _name_in(folder) != self.manifest.name:
                raise ConfigurationError(f"{folder} holds something other than the pack {self.manifest.name}.")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".radrelay-", dir=folder.parent) as scratch:
                made = Path(scratch, "new")
                made.mkdir()
                for named in self.files:
                    (made / named.file).write_bytes(self.read(named))
                (made / CARD_FILE).write_bytes(self.card())
                write_manifest(self.manifest, made)
                if folder.exists():
                    # What else a person keeps beside the pack stays there.
                    shutil.copytree(folder, made, dirs_exist_ok=True, copy_function=_link_if_absent)
                    folder.rename(Path(scratch, "old"))
                made.rename(folder)
        except OSError as error:
            raise ConfigurationError(f"The pack cannot be written to {folder}: {error.strerror}.") from error
        return Pack(folder, self.manifest)


def pack_folders(packs_dir: Path) -> dict[str, Path]:
    """By name. An installed pack hides a shipped one."""
    manifests = (path for parent in (SHIPPED, packs_dir) for path in sorted(parent.glob(f"*/{MANIFEST_FILE}")))
    return {path.parent.name: path.parent for path in manifests}


def find_pack(name: str, packs_dir: Path) -> Pack:
    folders = pack_folders(packs_dir)
    if name not in folders:
        raise ConfigurationError(
            f"No model pack named {name} is installed in {packs_dir}. There is: {', '.join(folders)}. "
            "`radrelay models install` adds one."
        )
    return Pack.at(folders[name])


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be opened: {error.strerror}.") from error


def _name_in(folder: Path) -> str | None:
    return read_manifest(folder).name if (folder / MANIFEST_FILE).exists() else None


def _link_if_absent(source: str, target: str) -> None:
    if not Path(target).exists():
        Path(target).hardlink_to(source)
