import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import ConfigurationError
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, Status

LABELLER = Labeller(Mappings())
# A finding with no status after it is present.
NEGATION = {
    "plain": ("There is a small left pleural effusion.", "effusion"),
    "capitals and a wrapped line": ("NO PLEURAL\r\nTHICKENING", "pleural_thickening absent"),
    "list": ("No focal consolidation, oedema or mass.", "consolidation absent, edema absent, mass absent"),
    "list with sizes": ("No mass, large effusion or edema.", "mass absent, effusion absent, edema absent"),
    "list with a slash": ("No mass, large effusion/edema.", "mass absent, effusion absent, edema absent"),
    "ends with its sentence": ("No mass. Emphysema.", "mass absent, emphysema"),
    "ends at but": ("No mass but a nodule.", "mass absent, nodule"),
    "ends at a described item": ("No pneumothorax, left effusion.", "pneumothorax absent, effusion"),
    "ends at a statement": ("No effusion and the heart is enlarged.", "effusion absent, cardiomegaly"),
    "ends after its verb": ("No effusion is seen, atelectasis at the bases.", "effusion absent, atelectasis"),
    "ends without a comma": ("no pneumothorax small effusion", "pneumothorax absent, effusion"),
    "ends at a hedge": ("Opacity without effusion, likely pneumonia.", "opacity, effusion absent, pneumonia probable"),
    "crosses a decimal point": ("No 1.5 cm nodule.", "nodule absent"),
    "through a verb": ("The film does not show a pneumothorax.", "pneumothorax absent"),
    "after a list": ("The effusion and edema have resolved.", "effusion absent, edema absent"),
    "after one item": ("Small effusion, pneumothorax not seen.", "effusion, pneumothorax absent"),
    "after one statement": ("The effusion persists and the edema has cleared.", "effusion, edema absent"),
    "after an aside": ("The effusion, once loculated, has resolved.", "effusion absent"),
    "after a small item": (
        "The effusion and small pneumothorax have resolved.",
        "effusion absent, pneumothorax absent",
    ),
    "resolved, either side": ("Resolved pneumonia. Edema resolved.", "pneumonia absent, edema absent"),
    "resolved with a remnant": ("Resolution of the pneumonia with residual scar.", "pneumonia absent, scar"),
    "not yet resolved": ("Partial resolution of the edema. The effusion has nearly resolved.", "edema, effusion"),
    "removed": ("The chest tube has been removed.", "device absent"),
    "unchanged": ("No significant interval change in the nodule.", "nodule"),
    "new": ("There is a nodule that was not seen on the prior film.", "nodule"),
    "form": ("Pneumothorax: none.\nEffusion: No\nEdema: mild", "pneumothorax absent, effusion absent, edema"),
    "form on two lines": ("Pneumothorax:\nNone.", "pneumothorax absent"),
    "form that repeats its field": ("Effusion: There is no pleural effusion.", "effusion absent"),
    "a line each": (
        "No pneumothorax\nCardiomegaly\n- no mass\n- emphysema",
        "pneumothorax absent, cardiomegaly, mass absent, emphysema",
    ),
    "wrapped list": (
        "There is no sign of any consolidation,\neffusion or\npneumothorax.",
        "consolidation absent, effusion absent, pneumothorax absent",
    ),
}
DOUBT = {
    "before": ("Cannot exclude pneumonia.", "pneumonia possible"),
    "after": ("Pneumonia cannot be excluded. A mass is not ruled out.", "pneumonia possible, mass possible"),
    "slight": ("Pneumonia is not likely. Scar, less likely mass.", "pneumonia possible, scar, mass possible"),
    "two strengths": ("Likely atelectasis, possibly pneumonia.", "atelectasis probable, pneumonia possible"),
    "only what follows": ("The opacity is likely atelectasis.", "opacity, atelectasis probable"),
    "a list": ("The model flags possible edema, mass and nodule.", "edema possible, mass possible, nodule possible"),
    "alternatives": ("Atelectasis vs. pneumonia.", "atelectasis possible, pneumonia possible"),
    "negated": ("No suspected mass. No nodule is suspected.", "mass absent, nodule absent"),
    "new statement": ("Possible mass, and there is fibrosis.", "mass possible, fibrosis"),
    "spares a statement": ("There is edema and a mass is possible.", "edema, mass possible"),
    "query mark": ("Basal opacity, ?pneumonia.", "opacity, pneumonia possible"),
}
SECTIONS = {
    "indication": ("INDICATION: Pneumonia.\nKnown emphysema.\nFINDINGS: A nodule.", "nodule"),
    "on one line": ("Clinical history: effusion Findings: no mass Impression: edema", "mass absent, edema"),
    "headings on their own lines": ("History\nPneumonia\n\nFindings\nEdema", "edema"),
    "dashes": ("Indication - pneumonia\nFindings - edema", "edema"),
    "marked up": ("**Brief history:** pneumonia.\n**Impression:** edema.", "edema"),
    "findings without a heading": ("History: pneumonia.\n\nThere is edema.\nImpression: Effusion.", "edema, effusion"),
    "history up to the impression": ("History: Cough. Known emphysema.\nImpression: Edema.", "edema"),
    "anatomical heading": ("Indication: mass.\nLungs: Edema.\nRecommendation: CT for a nodule.", "edema"),
    "not a heading": ("Compared with the last study: a new effusion.", "effusion"),
    "history in a sentence": ("History of pneumonia, now with a small effusion.", "effusion"),
    "question": ("Pneumonia? Rule out effusion. Evaluate for edema or mass.", ""),
    "advice": ("Recommend CT to exclude a mass. Repeat to ensure resolution of the pneumonia.", ""),
    "condition": ("If there is concern for a fracture, obtain rib views.", ""),
    "disclaimer": ("The ribs could obscure a nodule. Small fractures may not be visible.", ""),
}
WORDING = {
    "state after its part": ("The heart is again mildly to moderately enlarged.", "cardiomegaly"),
    "state before its part": ("Marked enlargement of the cardiac silhouette.", "cardiomegaly"),
    "state denied": ("The heart is not enlarged.", "cardiomegaly absent"),
    "state in doubt": ("Borderline heart size.", "cardiomegaly possible"),
    "normal parts": ("The heart and mediastinum are normal.", "cardiomegaly absent, enlarged_cardiomediastinum absent"),
    "state of something else": ("Normal heart size and enlarged hilar nodes.", "cardiomegaly absent"),
    "state of a finding": ("The heart is obscured by a large effusion.", "effusion"),
    "volumes": ("Lung volumes remain low.", "low_volumes"),
    "collapse": ("Collapse of the left lower lobe. Vertebral collapse.", "atelectasis"),
    "look-alikes": ("Pericardial effusion with mass effect. Subcutaneous emphysema. Soft-tissue edema.", ""),
    "other organs": ("A left breast mass. A nodule is seen in the right thyroid lobe. Cystic fibrosis.", ""),
    "beside another organ": ("A nodule projects over the left breast.", "nodule"),
    "not dental": ("An implant in the left breast. A filling defect. Restoration of alignment.", ""),
    "two spaces": ("Pleural and pericardial effusions.", "effusion"),
    "part of a word": ("Massive amassing.", ""),
    "knee": (
        "The medial joint space is narrowed, in keeping with OA. No joint effusion.",
        "joint_space_narrowing, osteoarthritis probable",
    ),
    "cartilage": (
        "Focal thinning of the patellar cartilage. No chondral defect elsewhere.",
        "cartilage_defect, cartilage_defect absent",
    ),
    "teeth": (
        "Two molars are missing. Fillings, braces and a dental implant.",
        "missing_teeth, restoration, appliance, implant",
    ),
    "numbered teeth": (
        "Teeth 36, 37 and 46 are missing. Missing 18. Tooth 48 is absent.",
        "missing_teeth, missing_teeth",
    ),
    "gums": ("A supernumerary tooth. No periodontal bone loss.", "over_32_teeth, periodontitis absent"),
    "empty": ("", ""),
}
CASES = {
    f"{group}: {name}": case
    for group, cases in {"negation": NEGATION, "doubt": DOUBT, "sections": SECTIONS, "wording": WORDING}.items()
    for name, case in cases.items()
}


def labels(text):
    return ", ".join(f"{each.finding} {each.status}".removesuffix(" present") for each in LABELLER.label(text))


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_label(text, expected):
    assert labels(text) == expected


@pytest.mark.parametrize("retyped", [str.upper, lambda text: text.replace("\n", "\r\n"), "\ufeff\n{}  \n".format])
def test_case_and_line_ends_change_nothing(retyped):
    assert [name for name, (text, expected) in CASES.items() if labels(retyped(text)) != expected] == []


@given(st.lists(st.sampled_from([*" ".join(text for text, _ in CASES.values()).split(" "), *":?,.\n-İ"])).map(" ".join))
def test_any_text_gives_ordered_spans_within_it(text):
    mentions = LABELLER.label(text)
    assert all(0 <= mention.start < mention.end <= len(text) for mention in mentions)
    assert mentions == sorted(mentions, key=lambda mention: mention.start)


def test_further_finding_is_found_with_its_span_for_that_call_only():
    text = "Possible Cervical  Rib."
    [mention] = LABELLER.label(text, {"cervical rib": "rib"})
    assert (mention.finding, mention.status, text[mention.start : mention.end]) == (
        "rib",
        Status.POSSIBLE,
        "Cervical  Rib",
    )
    assert LABELLER.label(text) == []


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ('present = "is seen"', r"labeller\.toml is wrong at after\.present"),
        ('present = ["is (seen"]', r"must write its choices"),
        ('present = ["Unlikely"]', r'"unlikely" under both possible and present'),
    ],
)
def test_slip_in_a_sites_vocabulary_is_named(tmp_path, added, message):
    (tmp_path / "reporting").mkdir()
    (tmp_path / "reporting" / "labeller.toml").write_text(Mappings().text("reporting/labeller.toml") + added)
    with pytest.raises(ConfigurationError, match=message):
        Labeller(Mappings(tmp_path))
