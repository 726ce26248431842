"""Model packs on disk: finding one, reading its files against their checksums, and copying it."""

import hashlib
from collections.abc import Mapping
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

    def changed(self, fields: Mapping[str, object]) -> "Pack":
        return Pack(self.folder, self.manifest.model_copy(update=fields))

    def copy_to(self, folder: Path, preface: str = "") -> "Pack":
        """A copy that needs no network. It appears whole, and replaces the folder. `preface` opens its card."""
        folder = folder.resolve()
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".radrelay-", dir=folder.parent) as scratch:
                made = Path(scratch, "new")
                made.mkdir()
                for named in self.files:
                    (made / named.file).write_bytes(self.read(named))
                (made / CARD_FILE).write_bytes(preface.encode() + self.card())
                write_manifest(self.manifest, made)
                if folder.exists():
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


def is_pack_folder(source: str) -> bool:
    return (Path(source) / MANIFEST_FILE).is_file()


def named_or_at(source: str, packs_dir: Path) -> Pack:
    """For a command's argument, where a pack's folder comes before an installed pack of that name."""
    is_path = Path(source).name != source or (Path(source).is_dir() and source not in pack_folders(packs_dir))
    return Pack.at(Path(source)) if is_path or is_pack_folder(source) else find_pack(source, packs_dir)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be opened: {error.strerror}.") from error
