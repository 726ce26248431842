import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install


def test_the_demo_runs_outside_the_checkout_from_a_git_url(tmp_path):
    """pip builds a wheel of the last commit, so a file that the wheel leaves out fails here."""
    programs = tmp_path / "venv" / "bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    requirement = f"radrelay[demo] @ git+file://localhost{Path(__file__).parents[1]}"  # an older pip needs a host
    subprocess.run([programs / "pip", "install", "--quiet", requirement], check=True)
    shown = subprocess.run([programs / "radrelay", "demo"], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    assert all(part in shown.stdout for part in ("MACHINE-MADE", "786838002 Nodule of lung", "ORU^R01^ORU_R01"))
    assert not list(programs.parent.glob("lib/*/site-packages/torch"))
