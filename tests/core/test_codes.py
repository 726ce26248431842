import csv
from typing import get_args

import pytest

from radrelay.core import lesions
from radrelay.core.codes import CodeBook
from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings
from tests.support.results import CODES


@pytest.mark.parametrize(
    ("field", "values"),
    [("lesion", lesions.LesionType), ("site", lesions.Lobe), ("site", lesions.Laterality)]
    + [(name.lower(), getattr(lesions, name)) for name in ("Margin", "Solidity", "Calcification", "Cavitation")],
)
def test_every_value_has_a_code(field, values):
    assert all(CODES[f"{field}.{value.lower()}"].codes for value in get_args(values))


def test_every_standard_code_is_well_attested(data_dir):
    with (data_dir.parent / "facts" / "codes.csv").open() as file:
        attested = {(row["system"], row["code"]) for row in csv.DictReader(file) if row["seen_in"][0] in "AB"}
    shipped = {
        (code.system, code.code) for name in Mappings().toml("codes.toml")["concepts"] for code in CODES[name].codes
    }
    assert {system for system, _ in shipped - attested} == {"urn:radrelay:code"}


def test_a_site_changes_one_code_and_keeps_the_rest(tmp_path):
    (tmp_path / "codes.toml").write_text('[concepts]\n"lesion.granuloma" = { SCT = ["1", "Granuloma"] }')
    codes = CodeBook(Mappings(tmp_path))
    assert (codes["lesion.granuloma"].codes[0].code, codes["lesion.mass"]) == ("1", CODES["lesion.mass"])


def test_a_misshapen_entry_is_named(tmp_path):
    (tmp_path / "codes.toml").write_text('[concepts]\n"lesion.cyst" = "275504005"')
    with pytest.raises(ConfigurationError, match=r"lesion\.cyst"):
        CodeBook(Mappings(tmp_path))
