"""A CSV of labelled images: a `file` column, and a column for each finding."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from radrelay.core.errors import MalformedInputError
from radrelay.documents import decode_text

MAX_BYTES = 256 * 2**20

_SEPARATORS = ",;\t|"
_MAX_TITLE_LINES = 20
_TRUTH: dict[str, bool | None] = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00", "false", "no", "n"), False),
    **dict.fromkeys(("", "na", "n/a", "nan", "null", "unknown"), None),
}


@dataclass(frozen=True, slots=True)
class LabelledImage:
    path: Path
    cells: Mapping[str, str]
    """By column, named as findings are: in lower case, with underscores."""
    place: str

    @property
    def patient(self) -> str:
        """An image with no patient id stands for a patient of its own."""
        return self.cells.get("patient_id") or str(self.path)

    def has(self, finding: str) -> bool | None:
        """None where it is unknown."""
        value = self.cells.get(finding, "")
        if value.lower() not in _TRUTH:
            raise MalformedInputError(f'{self.place}: {finding} is "{value[:40]}". Write 1, 0, or nothing if unknown.')
        return _TRUTH[value.lower()]


def plain_name(text: str) -> str:
    return "_".join(text.lower().replace("-", " ").split())


def read_labels(path: Path, splits: Collection[str] = ()) -> list[LabelledImage]:
    """`path` is the CSV or a folder with a `labels.csv`. Files are named from the CSV's folder."""
    path = path / "labels.csv" if path.is_dir() else path
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MalformedInputError(f"it is larger than {MAX_BYTES // 2**20} MiB")
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise MalformedInputError("it is a workbook; save it as CSV")
        images = _images(decode_text(path.read_bytes()), path)
    except OSError as error:
        raise MalformedInputError(f"{path} cannot be opened: {error.strerror}.") from error
    except (MalformedInputError, csv.Error) as error:
        raise MalformedInputError(f"{path} cannot be read: {error}.") from error
    if splits:
        images = [image for image in images if image.cells.get("split", "").lower() in map(str.lower, splits)]
    if not images:
        raise MalformedInputError(f"{path} lists no image{f' whose split is {min(splits)}' if splits else ''}.")
    return images


def _images(text: str, path: Path) -> list[LabelledImage]:
    lines = io.StringIO(text, newline="").readlines()
    first, separator = _find_header(lines)
    rows = csv.reader(lines[first:], delimiter=separator, skipinitialspace=True)
    columns = list(map(plain_name, next(rows)))
    if repeated := [name for name, count in Counter(filter(None, columns)).items() if count > 1]:
        raise MalformedInputError(f"it has two columns named {repeated[0]}")
    images: dict[Path, LabelledImage] = {}
    for row in rows:
        cells, line = dict(zip(columns, (cell.strip() for cell in row), strict=False)), first + rows.line_num
        if any(cell.strip() for cell in row[len(columns) :]):
            raise MalformedInputError(f"line {line} has more cells than the header")
        if not any(cells.values()):
            continue
        if not cells.get("file"):
            raise MalformedInputError(f"line {line} names no file")
        file = path.parent / PureWindowsPath(cells["file"]).as_posix()
        cells = dict.fromkeys(columns, "") | cells
        if images.setdefault(file, LabelledImage(file, cells, f"{path}, line {line}")).cells != cells:
            raise MalformedInputError(f"line {line} gives other labels for a file that is listed above")
    return list(images.values())


def _find_header(lines: list[str]) -> tuple[int, str]:
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(cells) > 1 and "file" in map(plain_name, cells):
                return index, separator
    raise MalformedInputError("it has no header with a column named file and a column of labels")
