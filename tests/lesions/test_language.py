import json

import pytest

from radrelay.core.errors import MalformedInputError
from radrelay.core.mappings import Mappings
from radrelay.lesions.extraction import LesionExtractor
from radrelay.lesions.language import require_english


@pytest.mark.parametrize(
    "text",
    [
        "Pas de nodule.",
        "ABSENCE DE NODULE OU DE MASSE.",
        "Nodule de 9 mm dans le lobe supérieur droit.",
        "Nódulo pulmonar de 8 mm en el lóbulo superior derecho.",
        "Kein Nachweis eines Rundherdes.",
    ],
)
def test_a_report_in_another_language_is_refused_and_never_looks_negative(text):
    with pytest.raises(MalformedInputError, match="not in English"):
        LesionExtractor(Mappings()).extract(text)


@pytest.mark.parametrize("text", ["8 mm nodule, RUL. Read by de la Cruz.", "Biopsy: PAS positive. 8 mm nodule, RUL."])
def test_terse_english_is_read(text):
    assert LesionExtractor(Mappings()).extract(text).present


def test_no_real_english_report_is_refused(data_dir):
    paths = [data_dir / "lesions" / name for name in ("lesions.jsonl", "unlabelled.jsonl")]
    texts = [json.loads(line)["text"] for path in paths for line in path.read_text().splitlines()]
    assert [require_english(text) for text in texts] == [None] * len(texts) != []
