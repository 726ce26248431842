import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings
from radrelay.core.readings import Reading
from radrelay.reporting.check import DraftCheck, Fault, Kind
from radrelay.reporting.prob2text import study_findings
from radrelay.reporting.prompt import worked_examples
from tests.reporting.studies import FINDINGS, MODEL, dental, image, knee, output, score

CHECK = DraftCheck(Mappings())
QUIET = dict.fromkeys(FINDINGS, 0.1)
STUDIES = {
    "heart": [image(**QUIET | {"cardiomegaly": 0.95, "edema": 0.6, "effusion": 0.6})],
    "lung": [image(**QUIET | {"mass": 0.95, "nodule": 0.6, "atelectasis": 0.6, "pneumothorax": 0.6})],
    "knee": [knee()],
    "dental": [
        dental(
            output("dental restoration", 0.95),
            output("missing teeth", 0.6),
            output("dental implant", 0.1),
            output("periodontitis", 0.7, regions=["tooth 36", "tooth 46"]),
        )
    ],
    "infection": [image(**QUIET | {"consolidation": 0.95, "pneumonia": 0.95, "infiltration": 0.6})],
    "chronic": [image(**QUIET | {"emphysema": 0.95, "fibrosis": 0.6, "pleural_thickening": 0.6, "hernia": 0.6})],
    "early_knee": [knee(0.6, grade=2)],
    "hardware": [
        dental(output("dental implant", 0.95), output("dental appliance", 0.6), output("more than 32 teeth", 0.6))
    ],
    "mixed": [
        image(effusion=0.6),
        Reading("knee_mri", (output("cartilage defect", 0.95, "severe"), output("joint effusion", 0.1)), MODEL),
    ],
}
IMPRESSIONS = tomllib.loads(Path(__file__).with_name("impressions.toml").read_text(encoding="utf-8"))


def passing(kind):
    return {
        prose: not CHECK.faults(prose, study_findings(STUDIES[study]))
        for study, impressions in IMPRESSIONS.items()
        for prose in impressions.get(kind, ())
    }


def test_natural_sound_prose_passes():
    assert [prose for prose, passes in passing("sound").items() if not passes] == []


def test_the_sound_prose_that_is_lost_is_on_record():
    assert [prose for prose, passes in passing("lost").items() if passes] == []


def test_subtly_faulty_prose_is_refused():
    assert [prose for prose, passes in passing("faulty").items() if passes] == []


STUDY = study_findings([image(score("hernia", 0.99, assessed=False), mass=0.95, edema=0.6, nodule=0.1)])
GOOD = "Suspected mass. Possible edema."

FAULTY = {
    "not flagged": (f"{GOOD} Possible nodule.", Kind.UNSUPPORTED, "nodule"),
    "not assessed": (f"{GOOD} Possible hernia.", Kind.UNSUPPORTED, "hernia"),
    "known only to the labeller": (f"{GOOD} Possible pneumonia.", Kind.UNSUPPORTED, "pneumonia"),
    "known to nothing": (f"{GOOD} Possible zygomycosis.", Kind.UNKNOWN, "zygomycosis"),
    "plural": ("Suspected masses. Possible edema.", Kind.UNSUPPORTED, "masses"),
    "missed": ("Suspected mass.", Kind.MISSED, "edema"),
    "empty": ("", Kind.MISSED, "mass"),
    "repeated": (f"{GOOD} Possible mass.", Kind.REPEATED, "mass"),
    "raised a band": ("Suspected mass and edema.", Kind.OVERSTATED, "Suspected mass and edema"),
    "dangling hedge": ("Suspected mass. Possible edema, suspected.", Kind.MALFORMED, "Possible edema, suspected"),
    "sentence without a finding": (f"It is possible. {GOOD}", Kind.MALFORMED, "It is possible"),
    "flag denied": ("Suspected mass. No edema.", Kind.ABSENCE, "edema"),
    "absence": (f"{GOOD} No nodule.", Kind.ABSENCE, "No"),
    "normality": (f"{GOOD} The lungs are otherwise clear.", Kind.ABSENCE, "clear"),
    "unhedged": ("Mass. Possible edema.", Kind.CERTAINTY, "Mass"),
    "certainty": ("Definitely suspected mass. Possible edema.", Kind.CERTAINTY, "Definitely"),
    "side": ("Suspected left mass. Possible edema.", Kind.SITE, "left"),
    "severity": ("Suspected mass. Possible mild edema.", Kind.SEVERITY, "mild"),
    "size": ("Suspected 2.5cm mass. Possible edema.", Kind.MEASUREMENT, "2.5"),
    "date": (f"{GOOD} 2024-03-01", Kind.MEASUREMENT, "2024"),
    "comparison": ("Suspected new mass. Possible edema.", Kind.COMPARISON, "new"),
    "advice": (f"{GOOD} CT is recommended.", Kind.ADVICE, "recommended"),
    "another language": (f"{GOOD} 心脏正常", Kind.UNKNOWN, "心脏正常"),
    "markup": (f"<b>{GOOD}", Kind.UNKNOWN, "<"),
    "a slot's name": ("Suspected mass. Possible edema and POSSIBLE.", Kind.MALFORMED, "Possible edema and POSSIBLE"),
    "endless": ("and " * 1000 + GOOD, Kind.TOO_LONG, ""),
}


@pytest.mark.parametrize(("prose", "kind", "words"), FAULTY.values(), ids=FAULTY)
def test_fault_is_named(prose, kind, words):
    assert Fault(kind, words) in CHECK.faults(prose, STUDY)


def test_a_grade_on_the_wrong_finding_is_named():
    faults = CHECK.faults(
        "Possible cartilage defect. Possible severe pleural effusion.", study_findings(STUDIES["mixed"])
    )
    assert faults == [Fault(Kind.MISPLACED, "severe"), Fault(Kind.MISSED_DETAIL, "severe")]


@given(st.text(min_size=1).filter(str.strip))
def test_nothing_can_be_added_after_sound_prose(addition):
    assert CHECK.faults(GOOD.upper(), STUDY) == []
    assert CHECK.faults(f"{GOOD} {addition}", STUDY)


@pytest.mark.parametrize("label", ["osteoarthritis (KL >= 2)", "left hilar mass", "no tooth", "St. Jude valve"])
def test_sites_own_finding_is_known_by_its_label(label):
    findings = study_findings([dental(output(label, 0.6), output("mass", 0.1))])
    assert CHECK.faults(f"Possible {label}.", findings) == []
    assert CHECK.faults(f"There is {label}.", findings) == [Fault(Kind.CERTAINTY, f"There is {label}")]


def test_a_chest_synonym_is_not_lent_to_another_model():
    assert CHECK.faults("Possible lung nodule.", study_findings([image(nodule=0.6)])) == []
    assert CHECK.faults("Possible lung nodule.", study_findings([Reading("thyroid", (output("nodule", 0.6),), MODEL)]))


def test_many_findings_with_regions_are_checked_without_a_search_of_every_split():
    outputs = [
        output(f"fault {letter}", 0.6, regions=["tooth 11", "tooth 12"]) for letter in "abcdefghijklmnopqrstuvwxyz"
    ]
    prose = "Possible " + ", ".join(f"{each.label} (estimated at teeth 11, 12)" for each in outputs)
    assert CHECK.faults(prose, study_findings([dental(*outputs)])) == []
    assert CHECK.faults(f"{prose} and", study_findings([dental(*outputs)]))


def test_the_prompts_examples_pass():
    examples = worked_examples(Mappings())
    assert examples
    for example in examples:
        for prose in filter(None, (example.impression, example.refined)):
            assert CHECK.faults(prose, example.findings) == []


def edited(folder, old, new):
    (folder / "reporting").mkdir()
    text = Mappings().text("reporting/draft_check.toml").replace(old, new, 1)
    (folder / "reporting/draft_check.toml").write_text(text, encoding="utf-8")
    return DraftCheck(Mappings(folder))


def test_a_site_adds_a_pattern_but_the_labeller_still_refuses_a_denial(tmp_path):
    check = edited(tmp_path, "possible = [", 'possible = ["Query $list", "No $list",')
    assert check.faults("Query mass and edema.", STUDY) == []
    assert check.faults("Query mass. No edema.", STUDY) == [Fault(Kind.ABSENCE, "edema")]


@pytest.mark.parametrize(("pattern", "cause"), [("[query} $list", "do not pair"), ("query $lsit", r"\$lsit is not")])
def test_a_slip_in_a_pattern_is_named(tmp_path, pattern, cause):
    with pytest.raises(ConfigurationError, match=cause):
        edited(tmp_path, "possible = [", f'possible = ["{pattern}",')
