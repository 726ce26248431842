import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from radrelay.core.errors import ConfigurationError, MalformedInputError
from radrelay.core.mappings import Mappings
from radrelay.lesions.extraction import MAX_TEXT_CHARACTERS, LesionExtractor
from radrelay.lesions.labels import as_label
from tests.lesions.cases import CASES, summary


def site_with(folder, old, new):
    (folder / "lesions").mkdir()
    (folder / "lesions/nouns.toml").write_text(Mappings().text("lesions/nouns.toml").replace(old, new, 1))
    return Mappings(folder)


def test_text_past_the_limit_is_refused(extractor):
    with pytest.raises(MalformedInputError, match="at most 2,000,000"):
        extractor.extract("x" * (MAX_TEXT_CHARACTERS + 1))


def test_a_site_adds_a_word_and_the_version_changes(extractor, tmp_path):
    text = "A 6 mm Rundherd in the lingula."
    ours = extractor.extract(text)
    theirs = LesionExtractor(site_with(tmp_path, '"nodule",', '"nodule", "rundherd",')).extract(text)
    assert (ours.lesions, [summary(lesion) for lesion in theirs.lesions]) == ((), ["nodule 6 lingula"])
    assert ours.producers[0].version != theirs.producers[0].version


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[lesion]", "[lesoin]", r"\[lesoin\], which is not a table"),
        ("granuloma = ", "blob = ", "its keys are nodule, mass"),
        ('["granuloma"]', '"granuloma"', "must be a list"),
        ('["granuloma"]', '["granuloma", "mass"]', '"mass" under two keys'),
        ('["granuloma"]', '["(granuloma"]', "must write its choices"),
    ],
)
def test_a_wrong_vocabulary_names_the_fault(tmp_path, old, new, message):
    with pytest.raises(ConfigurationError, match=message):
        LesionExtractor(site_with(tmp_path, old, new))


def test_threads_share_an_extractor(extractor):
    texts = [text for text, _ in CASES.values()]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(extractor.extract, texts)) == [extractor.extract(text) for text in texts]


def test_no_heavy_library_is_imported_without_an_llm():
    program = (
        "import sys; from radrelay.core.mappings import Mappings; import radrelay.lesions.labels;"
        "from radrelay.lesions.extraction import LesionExtractor; LesionExtractor(Mappings()).extract('Lung mass.');"
        "print(sorted({'requests', 'pydantic', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_label(extractor):
    text = "There is a solid 1.2 x 0.8 cm nodule in the lingula."
    label = json.loads(json.dumps(as_label(extractor.extract(text).lesions[0], text)))
    spans = label.pop("spans")
    assert {name: value for name, value in label.items() if value is not None} == {
        "quote": "solid 1.2 x 0.8 cm nodule in the lingula",
        "lesion_type": "nodule",
        "count": 1,
        "size_mm": 12,
        "dimensions_mm": [12, 8],
        "lobe": "lingula",
        "laterality": "left",
        "solidity": "solid",
        "disputes": [],
        "description": "There is a solid 1.2 x 0.8 cm nodule in the lingula",
        "sequence": 1,
    }
    assert text[slice(*spans["size_mm"])] == "1.2 x 0.8 cm"
    assert label["suv"] is None and "suv" not in spans
