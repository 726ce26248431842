import pytest

from tests.lesions.cases import summary

RULED = """FINDINGS:
Pulmonary nodules:
# | Lobe | Type | Size (mm) | Prior (mm) | Se/Im | Calcified
1 | RUL | Solid | 6 x 4 | 5 | 4/57 | No
2 | Left lower | Part-solid | 12 | - | 4/120 | Yes
No effusion."""
FROM_RULED = "nodule 6 RUL solid noncalcified was=5; nodule 12 LLL part-solid calcified"

TABLES = {
    "bars": (RULED, FROM_RULED),
    "tabs": (RULED.replace(" | ", "\t"), FROM_RULED),
    "capitals and CRLF": (RULED.upper().replace("\n", "\r\n"), FROM_RULED),
    "aligned, with an empty cell": (
        "FINDINGS:\n"
        "Nodule   Location   Diameter, cm   Solid component (mm)   Change\n"
        "------   --------   ------------   --------------------   ------\n"
        "1        RUL        0.6                                   Stable\n"
        "2        Lingula    1,4            5                      New\n\n"
        "IMPRESSION: Nodule 2 is suspicious.",
        "nodule 6 RUL stable; nodule 14 lingula new core=5",
    ),
    "other organs": (
        "| Lesion | Site | Short axis (mm) | Long axis (mm) |\n|---|---|---|---|\n"
        "| 1 | Right lower lobe | 14 | 22 |\n| 2 | Liver | 20 | 31 |\n| 3 | Subcarinal node | 15 | 18 |",
        "lesion 22 RLL",
    ),
    "volume": ("Nodule | Lobe | Volume (mm3) | Diameter (mm)\n1 | RML | 113 | 6", "nodule 6 RML"),
    "sentences two spaces apart": (
        "Small RUL nodule.  No change in size.  Smooth margins.\nNo effusion.  Small LLL cyst.  No nodes.",
        "nodule RUL smooth stable; cyst LLL",
    ),
    "a row with a cell missing": ("Nodule | Lobe | Size (mm) | Image\n1 | 6 | 57", "nodule"),
    "no unit": ("Nodule | Lobe | Size\n1 | RML | 6", "nodule RML"),
    "only dates tell the sizes apart": ("Nodule | Lobe | 2021 (mm) | 2023 (mm)\n1 | RML | 9 | 6", "nodule RML"),
    "unit in a template's key": (
        "Nodule 1:\nLocation: RUL\nSize (mm): 7 x 5\nPrior size (mm): 4",
        "nodule 7 RUL was=4",
    ),
}


@pytest.mark.parametrize(("text", "expected"), TABLES.values(), ids=TABLES)
def test_tables(extractor, text, expected):
    assert "; ".join(map(summary, extractor.extract(text).lesions)) == expected


def test_values_point_at_their_cells(extractor):
    lesion = extractor.extract(RULED).lesions[0]
    stated = (lesion.size_mm, lesion.prior_size_mm, lesion.lobe, lesion.series, lesion.image, lesion.calcification)
    assert [value.span.of(RULED) for value in stated] == ["6 x 4", "5", "RUL", "4", "57", "No"]
