"""Sentences written for these tests, each with the lesions that it states.

A lesion is spelled as its type and then its values; see `summary`.
"""

from radrelay.core.lesions import Lesion
from tests.lesions.phrasings import PHRASINGS

_PLAIN = ("lobe", "margin", "solidity", "calcification", "cavitation", "change", "certainty")
_PREFIXED = {"prior_size_mm": "was", "solid_component_mm": "core", "suv": "suv"}


def summary(lesion: Lesion) -> str:
    words = [lesion.lesion_type.value]
    if lesion.count.value != 1:
        words.append(f"x{lesion.count.value}".replace("xmultiple", "xN"))
    if lesion.size_mm:
        words.append(f"{lesion.size_mm.value:g}")
    if lesion.laterality and not lesion.lobe:
        words.append(lesion.laterality.value)
    words += [stated.value for name in _PLAIN if (stated := getattr(lesion, name))]
    words += [f"{prefix}={stated.value:g}" for name, prefix in _PREFIXED.items() if (stated := getattr(lesion, name))]
    return " ".join(words)


SIZES = {
    "centimetres": ("A 2.3 cm mass lies in the left lower lobe.", "mass 23 LLL"),
    "decimal comma": ("Right upper lobe nodule of 1,4 cm.", "nodule 14 RUL"),
    "no leading zero": ("There is a .8 cm nodule in the lingula.", "nodule 8 lingula"),
    "three dimensions": ("Mass in the right lower lobe, 3.1 x 4.6 x 2 cm.", "mass 46 RLL"),
    "mixed units": ("RML nodule measuring 8 mm x 1.2 cm.", "nodule 12 RML"),
    "dimensions with by": ("The lingular nodule measures 6 by 9 millimeters.", "nodule 9 lingula"),
    "spelled number": ("A five millimeter nodule is seen in the left upper lobe.", "nodule 5 LUL"),
    "full stop after the unit": ("There is a 2 cm. nodule in the right lung.", "nodule 20 right"),
    "space in a decimal": ("Left lower lobe nodule measuring 1. 5 cm.", "nodule 15 LLL"),
    "range": ("Scattered 3-5 mm nodules in both lungs.", "nodule xN 5 bilateral"),
    "range with from": ("Lung nodules ranging from 4 mm to 1.1 cm.", "nodule xN 11"),
    "range with between": ("Several lung nodules measure between 2 and 6 mm.", "nodule xN 6"),
    "upper bound": ("A few pulmonary nodules, all less than 4 mm.", "nodule xN 4"),
    "lower bound": ("A right lung nodule >5 mm is present.", "nodule right"),
    "subcentimetre": ("Subcentimeter nodule in the left apex of the lung.", "nodule left"),
    "mean after dimensions": ("Solid RUL nodule, 9 x 7 mm (mean 8 mm).", "nodule 9 RUL solid"),
    "mean before dimensions": ("RUL nodule with a mean diameter of 8 mm (9 x 7 mm).", "nodule 9 RUL"),
    "volume": ("LLL nodule, volume 113 mm3, diameter 6 mm.", "nodule 6 LLL"),
    "image number first": ("Nodule in the left lower lobe on image 45, 6 mm.", "nodule 6 LLL"),
    "image number and dash": ("RLL nodule, series 4 image 12 - 5 mm.", "nodule 5 RLL"),
    "distance": ("A nodule lies 2 cm from the pleura in the right lower lobe and measures 7 mm.", "nodule 7 RLL"),
    "wall thickness": ("Cavitary LUL mass with a wall thickness of 6 mm, measuring 4 cm.", "mass 40 LUL cavitary"),
    "thick-walled": ("A 3 cm thick-walled cyst in the right lower lobe.", "cyst 30 RLL"),
    "slice thickness": ("On 1 mm slices there is a nodule in the lingula.", "nodule lingula"),
    "previously": ("LUL nodule measures 9 mm, previously 6 mm.", "nodule 9 LUL was=6"),
    "previously first": ("The RLL nodule previously measured 4 mm and now measures 7 mm.", "nodule 7 RLL was=4"),
    "previously seen": ("The previously seen 5 mm RML nodule is unchanged.", "nodule 5 RML stable"),
    "previously seen, now": ("The previously noted 5 mm RML nodule now measures 8 mm.", "nodule 8 RML was=5"),
    "from and to": ("The lingular nodule has grown from 5 to 8 mm.", "nodule 8 lingula larger was=5"),
    "to and from": ("RUL mass has decreased to 3.2 cm from 4.5 cm.", "mass 32 RUL smaller was=45"),
    "was": ("RUL mass, 3.5 cm (was 2.9 cm).", "mass 35 RUL was=29"),
    "dated history": ("LLL nodule of 11 mm, 8 mm on 03/04/2021 and 5 mm in 2019.", "nodule 11 LLL was=8"),
    "on the prior": ("RLL nodule measuring 10 mm versus 7 mm on the prior study.", "nodule 10 RLL was=7"),
    "growth by": ("The 12 mm RUL nodule has increased by 3 mm.", "nodule 12 RUL larger"),
    "size a sentence later": ("There is a nodule in the left upper lobe. It measures 14 mm.", "nodule 14 LUL"),
    "size two sentences later": (
        "A mass is seen in the right lower lobe. The airways are open. The lesion measures 4.1 cm.",
        "mass 41 RLL",
    ),
    "prior size a sentence later": ("A 9 mm RUL nodule. This previously measured 6 mm.", "nodule 9 RUL was=6"),
    "another organ's size": ("There is a lingular nodule. The ascending aorta measures 4.2 cm.", "nodule lingula"),
    "a node's size": ("Right upper lobe mass with a 15 mm subcarinal lymph node.", "mass RUL"),
    "solid component": (
        "A 14 mm part-solid RUL nodule with a 5 mm solid component.",
        "nodule 14 RUL part-solid core=5",
    ),
    "solid centre": (
        "Ground-glass nodule in the LLL, 18 mm. The solid component measures 6 mm.",
        "nodule 18 LLL part-solid core=6",
    ),
    "suv": ("A 2 cm LUL nodule is FDG avid (SUVmax 7.4).", "nodule 20 LUL suv=7.4"),
    "suv sentences later": (
        "CT showed a 25 mm nodule in the right lower lobe. He had never smoked. On PET the maximum SUV was 6,1.",
        "nodule 25 RLL suv=6.1",
    ),
    "a node's suv": (
        "RUL mass with SUV max of 11.2. Right hilar lymph node with SUV max of 4.0.",
        "mass RUL suv=11.2",
    ),
    "only a node's suv": ("A 6 mm RUL nodule. Subcarinal node, SUV 5.5.", "nodule 6 RUL"),
    "scanner slips": ("A l2 rnm n0dule in the rlght upper 1obe.", "nodule 12 RUL"),
}

PLACES = {
    "lobe of the lung": ("A nodule in the upper lobe of the left lung.", "nodule LUL"),
    "superior segment": ("Nodule in the superior segment of the right lower lobe.", "nodule RLL"),
    "segment without of": ("Nodule, superior segment left lower lobe.", "nodule LLL"),
    "side apart from the lobe": ("A right lung mass lies in the upper lobe.", "mass RUL"),
    "side in the heading": ("Left lung: 4 mm lower lobe nodule.", "nodule 4 LLL"),
    "apex": ("A 2 cm left apical lesion and a left adrenal nodule.", "lesion 20 left"),
    "collapse beyond a mass": ("A right hilar mass with atelectasis of the right upper lobe.", "mass right"),
    "told apart by level": (
        "CT showed a right upper lobe mass and a right lower lobe mass. The upper lobe mass was 4 cm.",
        "mass 40 RUL; mass RLL",
    ),
    "middle lobe": ("A 4 mm middle lobe nodule.", "nodule 4 RML"),
    "lingular segment": ("Nodule in the lingular segment of the left upper lobe.", "nodule lingula"),
    "zone": ("A rounded opacity in the right upper zone of the chest.", "opacity right"),
    "base": ("Calcified granuloma at the left lung base.", "granuloma left calcified"),
    "bases": ("Tiny nodules at the lung bases.", "nodule xN bilateral"),
    "two lobes": ("Nodules in the right middle and lower lobes.", "nodule xN right"),
    "two sides": ("Nodules in the right upper and left lower lobes.", "nodule xN bilateral"),
    "both upper lobes": ("Bilateral upper lobe nodules.", "nodule xN bilateral"),
    "mainly": ("Bilateral lung nodules, mainly in the left lower lobe.", "nodule xN bilateral"),
    "fronted": (
        "In the right upper lobe there is a 5 mm nodule, and in the left lower lobe there is a 7 mm nodule.",
        "nodule 5 RUL; nodule 7 LLL",
    ),
    "hilar": ("A 5 cm left hilar mass obstructs the left upper lobe bronchus on chest CT.", "mass 50 left"),
    "across a fissure": ("Right upper lobe mass extending into the right middle lobe.", "mass right"),
    "invading": ("A mass in the left upper lobe invades the chest wall.", "mass LUL"),
    "over a rib": ("Lungs: a 9 mm nodule projects over the left fifth rib.", "nodule 9 left"),
    "fissural": ("A 4 mm nodule along the left major fissure, likely a lymph node.", "nodule 4 left"),
    "another finding's lobe": ("A 6 mm lung nodule and left lower lobe atelectasis.", "nodule 6"),
    "another finding's side": ("A 3 cm lung mass and a small right pleural effusion.", "mass 30"),
    "after an effusion": ("Small left effusion and a 7 mm right lower lobe nodule.", "nodule 7 RLL"),
    "lobe headings": (
        "Right upper lobe: 4 mm solid nodule.\nLeft lower lobe: 6 mm ground-glass nodule.",
        "nodule 4 RUL solid; nodule 6 LLL ground-glass",
    ),
}

DESCRIPTORS = {
    "in front": ("Spiculated, non-calcified, solid 11 mm RUL nodule.", "nodule 11 RUL spiculated solid noncalcified"),
    "denied": (
        "A smooth LLL nodule without calcification or cavitation.",
        "nodule LLL smooth noncalcified noncavitary",
    ),
    "denied later": ("A 2 cm nodule in the lingula. No calcification is seen.", "nodule 20 lingula noncalcified"),
    "denied in front": ("A 3 cm RLL mass. There is no cavitation within the mass.", "mass 30 RLL noncavitary"),
    "worst margin": ("Well-defined RLL mass with lobulated and spiculated margins.", "mass RLL spiculated"),
    "margins later": ("There is a RML nodule. Its margins are irregular.", "nodule RML irregular"),
    "halo": ("A 1 cm LUL nodule with surrounding ground-glass opacity.", "nodule 10 LUL"),
    "some of a group": ("Multiple lung nodules, some of which are cavitary.", "nodule xN cavitary"),
    "opposites in a group": ("Solid and ground-glass nodules in both lungs.", "nodule xN bilateral"),
    "coronary calcium": ("A 5 mm RUL nodule and coronary artery calcifications.", "nodule 5 RUL"),
    "one ground-glass focus": ("Focal ground-glass opacity in the left upper lobe.", "opacity LUL ground-glass"),
    "cystic lesion": ("A cystic lesion in the right lower lobe.", "cyst RLL"),
    "own noun": ("A 3 mm calcified nodule in the lingula, consistent with a granuloma.", "nodule 3 lingula calcified"),
    "reading of a density": (
        "Calcific density in the right lower lobe, compatible with a granuloma.",
        "granuloma RLL calcified probable",
    ),
    "located metastasis": ("A metastasis in the left lower lobe.", "lesion LLL"),
    "doubt that it is there": ("Questionable 5 mm nodule in the right lung.", "nodule 5 right possible"),
    "doubt about its nature": ("A 9 mm nodular opacity in the LLL may represent atelectasis.", "opacity 9 LLL"),
    "no change": ("No significant change in the 6 mm LUL nodule.", "nodule 6 LUL stable"),
    "new since the prior": ("A 4 mm RLL nodule was not seen on the prior study.", "nodule 4 RLL new"),
    "resolved": ("The 6 mm left lower lobe nodule has resolved.", "nodule 6 LLL resolved"),
    "no longer seen": ("The previously described RUL nodule is no longer seen.", "nodule RUL resolved"),
    "not resolved": ("The 6 mm left lower lobe nodule has not resolved.", "nodule 6 LLL"),
}

NUMBERS = {
    "shared noun": ("A 7 mm and a 5 mm nodule in the right upper lobe.", "nodule 7 RUL; nodule 5 RUL"),
    "shared unit": ("Two left lower lobe nodules measuring 4 and 6 mm.", "nodule 4 LLL; nodule 6 LLL"),
    "respectively": (
        "Nodules in the right upper and left lower lobes measure 8 mm and 3 mm, respectively.",
        "nodule 8 RUL; nodule 3 LLL",
    ),
    "size then place": (
        "Solid nodules of 5 mm in the RML and 9 mm in the lingula.",
        "nodule 5 RML solid; nodule 9 lingula solid",
    ),
    "place then size": ("Lung nodules: RUL, 4 mm; LLL, 6 mm.", "nodule 4 RUL; nodule 6 LLL"),
    "noun left out": ("A 6 mm nodule in the RUL and a 3 mm in the LLL.", "nodule 6 RUL; nodule 3 LLL"),
    "another": ("An 8 mm RLL nodule and another in the lingula measuring 4 mm.", "nodule 8 RLL; nodule 4 lingula"),
    "one and the other": (
        "There are two nodules, one in the RUL measuring 5 mm and the other in the LUL measuring 7 mm.",
        "nodule 5 RUL; nodule 7 LUL",
    ),
    "counted": ("Three nodules in the right lower lobe.", "nodule x3 RLL"),
    "counted in digits": ("There are 4 small nodules in the left lung.", "nodule x4 left"),
    "the largest": (
        "Multiple bilateral lung nodules, the largest 12 mm in the right lower lobe.",
        "nodule xN 12 bilateral",
    ),
    "the largest, later": (
        "Numerous nodules in both lungs. The largest nodule measures 9 mm.",
        "nodule xN 9 bilateral",
    ),
    "measured examples": (
        "Several solid nodules, for example a 5 mm nodule in the RUL and a 4 mm nodule in the LLL.",
        "nodule 5 RUL solid; nodule 4 LLL solid",
    ),
    "examples that are places": ("Tiny nodules, e.g. in the RUL and in the RLL.", "nodule xN right"),
    "other nodules": (
        "A 9 mm nodule in the RUL. Other nodules measure up to 3 mm.",
        "nodule 9 RUL; nodule xN 3",
    ),
    "bullets with no noun": (
        "Stable pulmonary nodules as follows:\n- 4 mm, right upper lobe (3:41)\n- 6 mm, lingula (3:88)\n- RLL 2 mm",
        "nodule 4 RUL stable; nodule 6 lingula stable; nodule 2 RLL stable",
    ),
    "lines with no noun": (
        "Nodules:\nRight middle lobe, 5 mm, image 70\nLeft upper lobe, 3 mm, image 22",
        "nodule 5 RML; nodule 3 LUL",
    ),
    "lines with no full stops": (
        "No pleural effusion\n5 mm nodule right upper lobe\n7 mm nodule left lower lobe",
        "nodule 5 RUL; nodule 7 LLL",
    ),
    "bullets with asides": (
        "Lung nodules:\n1. 4 mm, RML, likely a lymph node\n2. 4 mm, RML, near scarring",
        "nodule 4 RML; nodule 4 RML",
    ),
    "an unknown noun borrows none": ("A 4 mm RUL nodule. A 3 cm pneumatocele in the lingula.", "nodule 4 RUL"),
    "sizes in brackets": (
        "Right upper lobe (4 mm; 2:30) and lingular (3 mm; 2:88) nodules.",
        "nodule 4 RUL; nodule 3 lingula",
    ),
    "twins": ("FINDINGS: 3 mm RUL nodule (2:10). 3 mm RUL nodule (2:31).", "nodule 3 RUL; nodule 3 RUL"),
    "two in one lobe": ("A 5 mm nodule in the RUL. A 7 mm nodule in the RUL.", "nodule 5 RUL; nodule 7 RUL"),
    "beside a denial": ("No effusion, but a 5 mm nodule in the lingula. No other nodules.", "nodule 5 lingula"),
    "beside a resolved one": (
        "The RUL nodule has resolved, and there is a new 4 mm nodule in the LLL.",
        "nodule RUL resolved; nodule 4 LLL new",
    ),
}

NOT_LESIONS = {
    "denied": "No pulmonary nodule, mass or consolidation.",
    "denied with a threshold": "No lung nodules larger than 4 mm.",
    "denied behind": "Pulmonary nodules are not identified.",
    "denied in a list": "The lungs are free of infiltrate, effusion, or mass.",
    "denied in a template": "Lung nodules: None.\nMasses: No.",
    "did not show": "Chest CT did not reveal any nodules in the right lung.",
    "thyroid": "CT chest. A 12 mm nodule in the left lobe of the thyroid.",
    "thyroid, a sentence later": "CT chest. The thyroid is enlarged. A 9 mm nodule is seen on the left.",
    "thyroid pole": "Nodule in the right lower lobe of the thyroid gland, 8 mm.",
    "adrenal": "The lungs are clear. There is a 1.5 cm left adrenal nodule.",
    "breast": "Chest CT shows a spiculated 2 cm mass in the upper outer right breast.",
    "renal": "Lung bases are clear. Simple cyst in the upper pole of the right kidney.",
    "liver": "Lung bases are clear. The liver holds a 2 cm lesion in the right lobe.",
    "liver segment": "The lungs are clear. The liver is large. A 2 cm lesion in the left lateral segment.",
    "found by endoscopy": "Chest X-ray was normal. Colonoscopy revealed a 3 cm mass.",
    "placed a sentence later": "Chest CT showed a 6 cm mass. It lay in the anterior mediastinum.",
    "spleen": "The lungs are clear. Splenic calcifications, consistent with granulomas.",
    "lymph node": "An 11 mm right hilar lymph node is seen on chest CT.",
    "mediastinum": "An anterior mediastinal mass compresses the right upper lobe.",
    "pleura": "Chest CT: a 2 cm pleural nodule on the left.",
    "in an airway": "Bronchoscopy found a tumor in the right upper lobe bronchus.",
    "under another heading": "LUNGS: Clear.\nUPPER ABDOMEN: A 14 mm nodule is unchanged.",
    "brain": "MRI BRAIN. FINDINGS: A 2 cm enhancing mass in the left temporal lobe. The lesion has mass effect.",
    "nipple shadow": "A 1 cm nodular density over the left lower lung most likely represents a nipple shadow.",
    "patchy opacities": "Patchy ground-glass opacities in both lower lobes.",
    "plain opacity": "Right lower lobe opacity, likely pneumonia.",
    "pattern": "Tree-in-bud nodularity in the right middle lobe.",
    "bare diagnosis": "She has lung cancer with pulmonary metastases.",
    "indication": "INDICATION: 8 mm RUL nodule.\nFINDINGS: The lungs are clear.",
    "title": "EXAM: CT chest, lung nodule follow-up\nFINDINGS: Clear lungs.",
    "asked for": "CT is advised to exclude a lung nodule.",
    "cannot be excluded": "Left lower lobe collapse. An underlying mass cannot be excluded.",
    "removed": "FINDINGS: Status post resection of a left upper lobe nodule.",
    "guideline": (
        "Fleischner Society guidelines:\nSolid nodule <6 mm: no routine follow-up.\n"
        "Solid nodule 6-8 mm: CT at 6-12 months.\nPart-solid nodules of 6 mm or more: CT at 3-6 months."
    ),
    "empty": "",
}

SCREENING = """CT CHEST LOW DOSE LUNG CANCER SCREENING

COMPARISON: CT of last year, Lung-RADS 2.

FINDINGS:
Nodule 1:
  Location: Right upper lobe
  Type: Part-solid
  Size: 12 x 9 mm
  Solid component: 5 mm
  Prior size: 8 mm
  Margins: Spiculated
  Calcification: None
  Series 4, image 57
Nodule 2:
  Lobe: left lower
  Density: solid
  Mean diameter: 4 mm
  Status: unchanged
Coronary calcification: Moderate.

IMPRESSION:
Lung-RADS Category: 4B. Nodule 1 is very suspicious.

Lung-RADS 1: No nodules.
Lung-RADS 2: Solid nodules less than 6 mm.
Lung-RADS 3: Solid nodules 6 to 8 mm.
Lung-RADS 4X: Nodules with further suspicious features.
"""

REPORTS = {
    "screening template": (
        SCREENING,
        "nodule 12 RUL spiculated part-solid noncalcified was=8 core=5; nodule 4 LLL solid stable",
    ),
    "repeated in the impression": (
        "FINDINGS: An 8 mm solid nodule in the right upper lobe. A 4 mm nodule in the left lower lobe.\n"
        "IMPRESSION: 1. Spiculated 8 mm right upper lobe nodule. 2. Small left lower lobe nodule.",
        "nodule 8 RUL spiculated solid; nodule 4 LLL",
    ),
    "summed up in the impression": (
        "FINDINGS: A 6 mm RUL nodule. A 4 mm LLL nodule.\nIMPRESSION: Two pulmonary nodules measuring up to 6 mm.",
        "nodule 6 RUL; nodule 4 LLL",
    ),
    "findings win on size": ("FINDINGS: A 7 mm RML nodule.\nIMPRESSION: 9 mm RML nodule.", "nodule 7 RML"),
    "findings win on lobe": ("FINDINGS: A 7 mm RML nodule.\nIMPRESSION: 7 mm RLL nodule.", "nodule 7 RML"),
    "only in the impression": (
        "FINDINGS: A 7 mm RML nodule.\nIMPRESSION: 7 mm RML nodule. Also a 3 mm LUL nodule.",
        "nodule 7 RML; nodule 3 LUL",
    ),
    "guideline beside a finding": (
        "FINDINGS: A 7 mm solid nodule in the lingula.\nIMPRESSION: Lingular nodule. According to the Fleischner "
        "guidelines, solid nodules of 6 to 8 mm need CT at 6 to 12 months.",
        "nodule 7 lingula solid",
    ),
    "abdomen with lung bases": (
        "EXAM: CT abdomen\nFINDINGS:\nLower chest: A 5 mm nodule at the right base.\nLiver: A 2 cm cyst.\n"
        "Adrenals: 11 mm left nodule.\nIMPRESSION: Liver cyst. Left adrenal nodule. 5 mm lung nodule.",
        "nodule 5 right",
    ),
    "pet": (
        "PET/CT\nHEAD AND NECK: A thyroid nodule has an SUV of 3.1.\nCHEST: A 2.4 cm left upper lobe nodule is "
        "hypermetabolic. SUV max 9.8, previously 6.0.\nABDOMEN: Right adrenal mass, SUV 5.",
        "nodule 24 LUL suv=9.8",
    ),
    "no heading for the findings": ("History: cough\n\nThere is a 6 mm nodule in the lingula.", "nodule 6 lingula"),
    "addendum below": (
        "FINDINGS: A 9 mm nodule in the right upper lobe.\nIMPRESSION: Right upper lobe nodule.\n\n"
        "ADDENDUM: The nodule is in the left upper lobe, not the right upper lobe.",
        "nodule 9 LUL",
    ),
    "addendum above": (
        "*** ADDENDUM 05/06/2024 ***\nThe right lower lobe nodule measures 6 mm rather than 6 cm.\n\n"
        "FINDINGS: A 6 cm nodule in the right lower lobe. A 3 mm nodule in the lingula.",
        "nodule 6 RLL; nodule 3 lingula",
    ),
    "addendum that should read": (
        "FINDINGS: A 4 mm RUL nodule. A 12 mm RLL nodule.\n"
        'Addendum: "12 mm RLL nodule" should read "12 mm LLL nodule".',
        "nodule 4 RUL; nodule 12 LLL",
    ),
    "addendum with no noun": (
        "FINDINGS: A 15 mm nodule in the left lower lobe.\nADDENDUM: The correct size is 5 mm.",
        "nodule 5 LLL",
    ),
    "addendum that adds": (
        "FINDINGS: A 4 mm RUL nodule.\nADDENDUM: There is also a 7 mm nodule in the left lower lobe.",
        "nodule 4 RUL; nodule 7 LLL",
    ),
    "addendum that withdraws": (
        "FINDINGS: An 8 mm nodule in the left lower lobe.\n"
        "ADDENDUM: On review, the left lower lobe nodule represents a nipple shadow.",
        "",
    ),
    "addendum about a phone call": (
        "FINDINGS: An 8 mm LLL nodule.\nADDENDUM: The lung nodule was discussed with the referrer at 10:45.",
        "nodule 8 LLL",
    ),
    "note": (
        "HISTORY OF PRESENT ILLNESS: A CT in May found a 2 cm right upper lobe nodule, since resected.\n"
        "PHYSICAL EXAM: No neck masses.\nASSESSMENT: Lung nodule.",
        "nodule 20 RUL",
    ),
    "case report": (
        "A 70-year-old man with no history of smoking had a cough. A radiograph showed a mass in the left lung. "
        "CT revealed a lobulated 4.5 cm mass in the left lower lobe and a 2 cm lesion in the liver. "
        "Grossly, the tumor measured 5.1 cm. Two years later the mass had disappeared.",
        "mass 45 LLL lobulated",
    ),
    "case report with growth": (
        "CT showed a 6 mm nodule in the right middle lobe. A year later the nodule had grown to 13 mm.",
        "nodule 13 RML larger was=6",
    ),
    "case report of another organ": (
        "Chest radiography was normal. Ultrasound found a mass in the left kidney. The tumor measured 6 cm.",
        "",
    ),
    "caption": ("Axial chest CT showing a cavitating mass (arrow) in the right upper lobe.", "mass RUL cavitary"),
}

CASES = SIZES | PLACES | DESCRIPTORS | NUMBERS | REPORTS | PHRASINGS
CASES |= {f"no: {name}": (text, "") for name, text in NOT_LESIONS.items()}
