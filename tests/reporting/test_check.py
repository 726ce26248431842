import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.mappings import Mappings
from radrelay.reporting.check import DraftCheck, Fault, Kind
from radrelay.reporting.prob2text import Band, band_study, only_flagged
from tests.reporting.studies import image, score

CHECK = DraftCheck(Mappings())
FLAGGED = only_flagged(band_study([image(score("hernia", 0.99, assessed=False), mass=0.95, edema=0.6, nodule=0.1)]))
GOOD = "Suspected mass. Possible edema."

SOUND = {
    "the template's words": GOOD,
    "attributed": "The image model flags suspected mass. It also flags possible edema.",
    "hedges after": "A mass is suspected, and edema is also possible.",
    "one hedge for a list": "The findings may represent a mass and edema",
    "capitals": GOOD.upper(),
}


@pytest.mark.parametrize("prose", SOUND.values(), ids=SOUND)
def test_sound_prose_passes(prose):
    assert CHECK.faults(prose, FLAGGED) == []


FAULTY = {
    "not flagged": (f"{GOOD} Possible nodule.", Kind.UNSUPPORTED, "nodule"),
    "not assessed": (f"{GOOD} Possible hernia.", Kind.UNSUPPORTED, "hernia"),
    "not an output": (f"{GOOD} Possible tuberculosis.", Kind.UNKNOWN, "tuberculosis"),
    "plural": ("Suspected masses. Possible edema.", Kind.UNKNOWN, "masses"),
    "missed": ("Suspected mass.", Kind.MISSED, "edema"),
    "empty": ("", Kind.MISSED, "mass"),
    "repeated": (f"{GOOD} Possible mass.", Kind.REPEATED, "mass"),
    "raised a band": ("Suspected mass and edema.", Kind.OVERSTATED, "edema"),
    "raised afterwards": ("Suspected mass. Possible edema is suspected.", Kind.OVERSTATED, "edema"),
    "dangling hedge": ("Suspected mass. Possible edema, suspected.", Kind.STRAY, ", suspected."),
    "sentence without a finding": (f"It is possible. {GOOD}", Kind.UNKNOWN, "It"),
    "hedge without a finding": (f"Suspected. {GOOD}", Kind.STRAY, "Suspected. Suspected"),
    "flag denied": ("Suspected mass. No edema.", Kind.ABSENCE, "edema"),
    "absence": (f"{GOOD} No nodule.", Kind.ABSENCE, "No"),
    "normality": (f"{GOOD} The lungs are otherwise clear.", Kind.ABSENCE, "clear"),
    "unhedged": ("Mass. Possible edema.", Kind.CERTAINTY, "Mass"),
    "hedge out of reach": ("Suspected mass, and there is edema.", Kind.CERTAINTY, "edema"),
    "certainty": ("Definitely suspected mass. Possible edema.", Kind.CERTAINTY, "Definitely"),
    "one finding explains another": ("Suspected mass suggests edema.", Kind.UNKNOWN, "suggests"),
    "side": ("Suspected left mass. Possible edema.", Kind.SITE, "left"),
    "size": ("Suspected 2.5cm mass. Possible edema.", Kind.MEASUREMENT, "2.5"),
    "date": (f"{GOOD} 2024-03-01", Kind.MEASUREMENT, "2024"),
    "comparison": ("Suspected new mass. Possible edema.", Kind.COMPARISON, "new"),
    "advice": (f"{GOOD} CT is recommended.", Kind.ADVICE, "recommended"),
    "another language": (f"{GOOD} 心脏正常", Kind.UNKNOWN, "心脏正常"),
    "markup": (f"<b>{GOOD}", Kind.UNKNOWN, "<"),
    "endless": ("and " * 1000 + GOOD, Kind.TOO_LONG, ""),
}


@pytest.mark.parametrize(("prose", "kind", "words"), FAULTY.values(), ids=FAULTY)
def test_fault_is_found(prose, kind, words):
    assert Fault(kind, words) in CHECK.faults(prose, FLAGGED)


@given(st.text(st.characters(exclude_characters=".,;"), min_size=3).filter(str.strip))
def test_nothing_can_be_added_after_sound_prose(addition):
    assert CHECK.faults(f"{GOOD} {addition}", FLAGGED)


@pytest.mark.parametrize("label", ["osteoarthritis (KL >= 2)", "left hilar mass", "no tooth"])
def test_sites_own_finding_is_known_by_its_label(label):
    flagged = band_study([image(score("own", 0.6, label=label))])
    assert CHECK.faults(f"Possible {label}.", flagged) == []
    assert CHECK.faults(f"There is {label}.", flagged) == [Fault(Kind.CERTAINTY, label)]


def test_the_prompts_examples_pass():
    examples = Mappings().toml("reporting/draft_examples.toml")["example"]
    assert examples
    for example in examples:
        flagged = {}
        for line in example["description"].splitlines():
            words, labels = line.removesuffix(".").split(": ")
            probability = 1 if Band(words) is Band.SUSPECTED else 0.5
            flagged[Band(words)] = [score(label, probability) for label in labels.split(", ")]
        assert CHECK.faults(example["impression"], flagged) == []
