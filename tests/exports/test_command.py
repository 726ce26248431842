import subprocess
import sys

import pytest

from radrelay.models.exports import EXPORTS

WITHOUT_THE_EXTRA = (
    "import runpy, sys; sys.modules.update(torch=None, open_clip=None, torchxrayvision=None);"
    "runpy.run_module('radrelay.models.exports', run_name='__main__')"
)


def failure(*arguments):
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize("name", EXPORTS)
def test_a_missing_extra_is_named(name, tmp_path):
    assert "pip install '.[export]'" in failure(name, tmp_path / "pack")
    assert not (tmp_path / "pack").exists()


def test_an_unknown_name_lists_the_known_ones(tmp_path):
    line = failure("resnet", tmp_path)
    assert all(name in line for name in EXPORTS)


def test_missing_weights_are_named(tmp_path):
    assert "no weights at" in failure("biomedclip", tmp_path, "--weights", tmp_path / "absent")


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "new or empty" in failure("biomedclip", tmp_path)
    assert (tmp_path / "notes.txt").read_text() == "mine"
