import pytest

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller

LABELLER = Labeller(Mappings())
CASES = {
    "plain": ("There is a small left pleural effusion.", "effusion present"),
    "another name": ("The heart is enlarged.", "cardiomegaly present"),
    "capitals and a wrapped line": ("NO PLEURAL\r\nTHICKENING", "pleural_thickening absent"),
    "negated list": ("No focal consolidation, oedema or mass.", "consolidation absent, edema absent, mass absent"),
    "negation ends with its sentence": ("No mass. Emphysema.", "mass absent, emphysema present"),
    "negation ends at but": ("No mass but a nodule.", "mass absent, nodule present"),
    "negation crosses a decimal point": ("No 1.5 cm nodule.", "nodule absent"),
    "negation after": ("The effusion and edema have resolved.", "effusion absent, edema absent"),
    "form style": ("Pneumothorax: none.", "pneumothorax absent"),
    "false negation": ("No change in the nodule.", "nodule present"),
    "hedge before": ("Cannot exclude pneumonia.", "pneumonia possible"),
    "hedge after": ("Pneumonia cannot be excluded.", "pneumonia possible"),
    "two strengths": ("Likely atelectasis, possibly pneumonia.", "atelectasis probable, pneumonia possible"),
    "negated hedge": ("No suspected mass. No nodule is suspected.", "mass absent, nodule absent"),
    "new statement": ("Possible mass, and there is fibrosis.", "mass possible, fibrosis present"),
    "closing hedge spares a statement": ("There is edema and a mass is possible.", "edema present, mass possible"),
    "look-alikes": ("Pericardial effusion with mass effect.", ""),
    "part of a word": ("Massive amassing.", ""),
    "empty": ("", ""),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_label(text, expected):
    assert ", ".join(f"{mention.finding} {mention.status}" for mention in LABELLER.label(text)) == expected


def test_further_finding_is_found_with_its_span_for_that_call_only():
    text = "Possible Rib  Fracture."
    [mention] = LABELLER.label(text, {"rib fracture": "fracture"})
    assert (mention.finding, text[mention.start : mention.end]) == ("fracture", "Rib  Fracture")
    assert LABELLER.label(text) == []


def test_slip_in_a_sites_vocabulary_is_named(tmp_path):
    (tmp_path / "reporting").mkdir()
    edited = Mappings().text("reporting/labeller.toml") + 'present = "is seen"\n'
    (tmp_path / "reporting" / "labeller.toml").write_text(edited)
    with pytest.raises(ConfigurationError, match=r"labeller\.toml is wrong at after\.present"):
        Labeller(Mappings(tmp_path))
