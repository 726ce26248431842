"""python -m radrelay.models.exports NAME FOLDER [--weights PATH]"""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import NoReturn

import radrelay.onnx_models  # noqa: F401  (turns off the hub's telemetry before open_clip imports its client)
from radrelay.core.errors import ConfigurationError, RadrelayError

from . import EXPORTS


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _fail(message)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _Parser(prog="python -m radrelay.models.exports", description="Makes a pack from published weights.")
    parser.add_argument("name", choices=EXPORTS)
    parser.add_argument("folder", type=Path, help="new or empty")
    parser.add_argument("--weights", type=Path, help="a file or folder that is already downloaded")
    given = parser.parse_args(arguments)
    try:
        # The libraries warn at length about their own internals.
        with redirect_stderr(StringIO()):
            _export(given.name, given.folder, given.weights)
    except ModuleNotFoundError as error:
        _fail(f"{error.name} is not installed. To export, run this in the project's folder: pip install '.[export]'")
    except RadrelayError as error:
        _fail(str(error))
    except Exception as error:  # the libraries' errors share no base
        _fail(f"{given.name} could not be exported: {type(error).__name__}: {str(error)[:300]}")
    print(f"Wrote the pack {given.name} to {given.folder}.")


def _export(name: str, folder: Path, weights: Path | None) -> None:
    if weights and not weights.exists():
        raise ConfigurationError(f"There are no weights at {weights}.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigurationError(f"{folder} must be a new or empty folder.")
    export = import_module(f".{name}", __package__).export
    folder.mkdir(parents=True, exist_ok=True)
    try:
        export(folder, weights)
    except BaseException:
        for written in folder.iterdir():
            written.unlink()
        raise


def _fail(message: str) -> NoReturn:
    sys.exit(" ".join(message.split()))


if __name__ == "__main__":
    main()
