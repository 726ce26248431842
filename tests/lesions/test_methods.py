import pytest

from radrelay.cli.evaluate import Method
from radrelay.core.mappings import Mappings
from radrelay.lesions.evaluation.methods import DESIGNS
from radrelay.lesions.evaluation.runs import Evaluator
from radrelay.lesions.labelled import LabelledReport
from radrelay.lesions.rules.base import Grade, Rule
from radrelay.lesions.rules.learning import Learner
from radrelay.lesions.rules.store import RuleStore
from radrelay.lesions.scoring import Tally
from radrelay.llm.chat import LlmError
from tests.lesions.scripted import NOTHING, Scripted, finding, listing, rules

TEXT = "PET/CT shows a well-defined 2.3 cm mass in the left lower lobe, SUV 4.5."
LABEL = {"lesion_type": "mass", "count": 1, "size_mm": 23, "suv": 4.5, "lobe": "LLL", "laterality": "left"}
REPORT = LabelledReport("r", TEXT, [LABEL | {"margin": "smooth", "procedure": "PET/CT"}])
RIGHT = finding("2.3 cm mass", "2.3 cm", "left lower lobe", type="mass", suv="SUV 4,5", procedure="PET/CT")


def run(method, report=REPORT, rules_dir=None, **replies):
    reasoning = {"reasoning": "Step by step."} if method == "chain-of-thought" else {}
    llm = Scripted(**{"findings": [reasoning | {"findings": [RIGHT]}]} | replies)
    return Evaluator(method, Mappings(), llm, rules_dir).run([report]), llm


def test_the_command_offers_every_design():
    assert set(Method) == {"default", "grammar", *DESIGNS}


@pytest.mark.parametrize(
    ("method", "calls", "guidance", "context"),
    [
        ("paper", 3, {"lung_rules", "non_lung_rules"}, True),
        ("few-shot", 2, set(), False),
        ("chain-of-thought", 2, set(), False),
        ("rag", 2, {"knowledge"}, False),
        ("no-knowledge", 2, set(), True),
        ("no-context", 3, {"lung_rules", "non_lung_rules"}, False),
        ("no-grading", 2, {"lung_rules", "non_lung_rules"}, True),
    ],
)
def test_each_method_asks_in_its_own_way_and_a_right_answer_scores_in_full(method, calls, guidance, context):
    result, llm = run(method, descriptors=[{"lesion_1": NOTHING | {"margin": "smooth" if context else "well defined"}}])
    assert (result.llm_calls, result.differences, result.fallbacks) == ([calls], [], {})
    assert {tally.f1 for tally in result.tallies.values()} == {1, None}
    first, second = llm.calls[-2:]
    assert first.data.keys() - {"text"} == guidance
    assert ("step by step" in first.messages[0]["content"]) == (method == "chain-of-thought")
    assert ("text" in second.data, "noncavitary" in str((second.messages, second.schema))) == (context, context)


def test_the_paper_is_scored_unchecked_and_the_product_checked():
    wrong = [listing(("2.3 cm mass", "2.3 mm", "left lower lobe"), ("invented", "6 mm", None))]
    paper, product = (run(method, findings=wrong)[0] for method in ("paper", "default"))
    assert (paper.tallies["size_mm"], paper.fallbacks.total()) == (Tally(0, 2, 1), 0)
    assert (product.tallies["size_mm"], product.fallbacks.total()) == (Tally(1, 1, 1), 1)


def test_a_stage_that_fails_scores_nothing():
    first, second = (run("paper", **{task: [LlmError("cut off")]})[0] for task in ("findings", "descriptors"))
    assert (first.tallies["size_mm"], second.tallies["size_mm"]) == (Tally(0, 0, 1), Tally(1, 1, 1))
    assert first.fallbacks == second.fallbacks == {"cut off": 1}


def test_the_grammar_never_asks_the_llm():
    result, llm = run("grammar")
    assert (result.tallies["size_mm"].f1, llm.calls) == (1, [])


def test_a_disputed_lesion_is_counted_and_scored_as_not_found():
    report = LabelledReport("r", "FINDINGS: A 7 mm RML nodule.\nIMPRESSION: 9 mm RML nodule.", [{"size_mm": 7}])
    result, _ = run("default", report, findings=[listing(("9 mm RML nodule", "9 mm", "RML"))])
    assert (result.disputed, result.tallies["size_mm"]) == (1, Tally(0, 0, 1))


def test_no_grading_uses_rules_as_they_were_generated(tmp_path):
    grade = Grade(truthfulness=1, model="m", knowledge="")
    rule = Rule(kind="lung", pattern="a", rule="Revised.", written_by="m", grade=grade, first_wording=("a", "First."))
    RuleStore(Mappings(), tmp_path).add([rule], "", after=0)
    assert run("no-grading", rules_dir=tmp_path)[1].calls[0].data["lung_rules"] == ["a: First."]
    assert run("paper", rules_dir=tmp_path)[1].calls[0].data == {"text": TEXT}


def schemas_within(schema):
    yield schema
    named = (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values())
    for part in filter(None, (*named, *schema.get("anyOf", ()), schema.get("items"))):
        yield from schemas_within(part)


def test_every_schema_keeps_to_what_the_servers_share(tmp_path):
    llm = Scripted(
        rules=[rules(("fluid", "Fluid is a mass."))], truthfulness=[{"truthfulness": 1}], revision=[LlmError("")]
    )
    Learner(Mappings(), llm, RuleStore(Mappings(), tmp_path), print).learn([REPORT])
    calls = [*llm.calls, *(call for method in ("paper", "chain-of-thought") for call in run(method)[1].calls)]
    assert len({call.task for call in calls}) == 8
    structure = {"type", "properties", "required", "additionalProperties", "items", "anyOf", "enum", "$defs", "$ref"}
    for call in calls:
        assert call.schema["type"] == "object"
        for part in schemas_within(call.schema):
            assert part.keys() <= structure | {"title", "description", "maxLength", "maxItems"}
            assert "$ref" not in part or len(part) == 1
            if "properties" in part:
                assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
