import pytest

from radrelay.core.mappings import Mappings
from radrelay.lesions.evaluation.runs import Evaluator
from radrelay.lesions.labelled import read_labelled
from radrelay.lesions.scoring import Tally, score

SMALL = {"lesion_type": "nodule", "size_mm": 4, "lobe": "RUL"}
LARGE = {"lesion_type": "mass", "size_mm": 40.0, "lobe": "LLL", "margin": "smooth"}


@pytest.mark.parametrize(
    ("found", "labelled", "field", "tally"),
    [
        pytest.param([LARGE, SMALL], [SMALL, LARGE], "size_mm", Tally(2, 2, 2), id="order does not matter"),
        pytest.param([SMALL | {"size_mm": 5}], [SMALL], "size_mm", Tally(0, 1, 1), id="wrong value"),
        pytest.param([SMALL, SMALL], [SMALL], "lobe", Tally(1, 2, 1), id="a repeat is an error"),
        pytest.param([SMALL], [LARGE, SMALL], "descriptors", Tally(0, 0, 1), id="missed lesion"),
        pytest.param([SMALL], [], "has_lesion", Tally(0, 1, 0), id="false alarm"),
        pytest.param([], [], "has_lesion", Tally(0, 0, 0), id="true negative"),
    ],
)
def test_tallies(found, labelled, field, tally):
    assert score([(found, labelled)])[field] == tally


def test_figures():
    tally = Tally(right=3, found=4, labelled=6)
    assert (tally.precision, tally.recall, tally.f1) == (0.75, 0.5, 0.6)
    assert Tally().f1 is None


def test_development_set_stays_above_its_floors(data_dir):
    reports = read_labelled([str(data_dir / "lesions/lesions.jsonl")])
    tallies = Evaluator("grammar", Mappings(), None, None).run(reports).tallies
    floors = {"size_mm": 0.97, "lobe": 0.97, "lesion_type": 0.95, "descriptors": 0.95, "has_lesion": 0.99}
    assert {name: tallies[name].f1 for name, floor in floors.items() if tallies[name].f1 < floor} == {}
