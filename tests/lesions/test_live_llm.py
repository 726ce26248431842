import pytest

from radrelay.core.mappings import Mappings
from radrelay.lesions.evaluation.runs import Evaluator
from radrelay.lesions.extraction import LesionExtractor
from radrelay.lesions.labelled import LabelledReport
from radrelay.lesions.rules.learning import Learner
from radrelay.lesions.rules.store import RuleStore
from tests.lesions.cases import summary
from tests.lesions.scripted import ORDERS

pytestmark = pytest.mark.llm

MASS = "A 2.3 cm mass in the left lower lobe."
REPORT = LabelledReport("mass", MASS, [{"lesion_type": "mass", "size_mm": 23, "lobe": "LLL"}])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("A 2.3 cm mass in the right upper lobe, previously 1.8 cm.", ["mass 23 RUL was=18"], id="sizes"),
        pytest.param("No lung nodule. A 9 mm thyroid nodule.", [], id="look-alike"),
        *(pytest.param(f"{MASS} {order}", ["mass 23 LLL"], id=order) for order in ORDERS[1:3]),
    ],
)
def test_a_small_model_answers_and_nothing_ungrounded_gets_out(live_llm, text, expected):
    result = LesionExtractor(Mappings(), live_llm).extract(text)
    assert [summary(lesion) for lesion in result.lesions if not lesion.disputes] == expected
    # Either the answer was used, or it arrived in shape and failed a check; a server fault is neither.
    checked = result.fallback and result.fallback.startswith(("the LLM left out", "the LLM gave", "the LLM misread"))
    assert live_llm.producer in result.producers or checked


def test_the_server_answers_the_rule_generator_and_the_grader(live_llm, tmp_path):
    store = RuleStore(Mappings(), tmp_path)
    store.add(store.newest().rules[:1], "One rule.", after=0)
    learner = Learner(Mappings(), live_llm, store, print)
    assert learner.grade().rules[0].grade.model == live_llm.producer.name
    learner.learn([REPORT])
    assert learner.failures == 0


def test_the_llm_alone_reads_a_plain_size(live_llm):
    result = Evaluator("few-shot", Mappings(), live_llm, None).run([REPORT])
    assert (result.tallies["size_mm"].right, result.fallbacks) == (1, {})
