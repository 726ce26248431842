"""A folder tree of DICOM files as an image source."""

import os
import stat
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import Dataset

from radrelay.core.errors import TemporaryError
from radrelay.core.readings import Instance
from radrelay.imaging.dicom import check_size, read_dataset, read_instance


@dataclass(frozen=True, slots=True)
class _Entry:
    size: int
    modified_ns: int
    instance: Instance | None
    """None for a file that is not a DICOM instance."""


class FolderSource:
    def __init__(self, path: Path) -> None:
        self._root = path
        self._lock = threading.Lock()
        self._entries: dict[Path, _Entry] = {}

    def find(self, *, study_uid: str | None, accession: str | None) -> list[Instance]:
        # An interrupted transfer can leave a short copy beside the whole one.
        by_size = sorted(self._scan().values(), key=lambda entry: entry.size)
        listed = {_unsized(entry.instance): entry.instance for entry in by_size if entry.instance}.values()
        if study_uid:
            return [instance for instance in listed if instance.study_uid == study_uid]
        return [instance for instance in listed if accession and instance.accession == accession]

    def fetch(self, instance: Instance) -> Dataset:
        copies = _copies(self._entries, instance) or _copies(self._scan(), instance)
        if not copies:
            raise TemporaryError(f"An image is no longer in {self._root}.")
        size, path = max(copies)
        check_size(size)
        try:
            with path.open("rb") as file:
                return read_dataset(file)
        except OSError as error:
            raise TemporaryError(f"An image in {self._root} cannot be opened: {error.strerror}.") from error

    def _scan(self) -> dict[Path, _Entry]:
        """Opens only the files that are new or changed. A result is never modified, so reading it takes no lock."""
        if not self._root.is_dir() or not os.access(self._root, os.R_OK):
            raise TemporaryError(f"The image folder {self._root} is missing or cannot be read.")
        with self._lock:
            self._entries = dict(self._current_entries())
            return self._entries

    def _current_entries(self) -> Iterator[tuple[Path, _Entry]]:
        for path in sorted(self._root.rglob("*")):
            try:
                status = path.stat()
                if not stat.S_ISREG(status.st_mode):
                    continue
                entry = self._entries.get(path)
                if not entry or (entry.size, entry.modified_ns) != (status.st_size, status.st_mtime_ns):
                    entry = _Entry(status.st_size, status.st_mtime_ns, _sized_instance(path, status.st_size))
            except OSError:
                continue  # moved or locked just now; the next scan tries again
            yield path, entry


def _copies(entries: dict[Path, _Entry], instance: Instance) -> list[tuple[int, Path]]:
    wanted = _unsized(instance)
    return [
        (entry.size, path) for path, entry in entries.items() if entry.instance and _unsized(entry.instance) == wanted
    ]


def _unsized(instance: Instance) -> Instance:
    return replace(instance, size_bytes=None)


def _sized_instance(path: Path, size_bytes: int) -> Instance | None:
    with path.open("rb") as file:
        instance = read_instance(file)
    return replace(instance, size_bytes=size_bytes) if instance else None
