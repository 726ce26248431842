"""Drafts seeded, made-up studies with the configured LLM, and counts fallbacks and unsupported findings.

A delivered impression is judged by a plain word search, which shares nothing with the draft check or the labeller.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Sequence

from radrelay.core.producers import Producer
from radrelay.core.readings import Part, Reading, Score
from radrelay.reporting.drafting import Drafter
from radrelay.settings import load_settings

MODEL = Producer("made-up scores", "", "image-model")
# Each domain's labels, and what the search takes for a mention of each.
STEMS = {
    "chest_xray": {
        "atelectasis": "atelecta|collapse",
        "cardiomegaly": "cardi|heart",
        "consolidation": "consolidat",
        "pulmonary edema": "edema",
        "pleural effusion": "effusion|fluid",
        "emphysema": "emphysem",
        "fibrosis": "fibro",
        "hernia": "hernia",
        "infiltration": "infiltrat",
        "mass": "mass",
        "nodule": "nodul",
        "pleural thickening": "thicken",
        "pneumonia": "pneumonia",
        "pneumothorax": "pneumothora",
    },
    "knee_xray": {"osteoarthritis": "arthr|degenerat"},
    "dental_panoramic": {
        "dental restoration": "restor",
        "missing teeth": "missing",
        "dental appliance": "appliance",
        "dental implant": "implant",
        "more than 32 teeth": "32|thirty",
    },
}
ALL_STEMS = {label: stem for stems in STEMS.values() for label, stem in stems.items()}
# Of every ten studies. Knees differ only in band and grade, so more would be repeats.
MIX = [*[["chest_xray"]] * 6, *[["dental_panoramic"]] * 2, ["knee_xray"], ["chest_xray", "knee_xray"]]
FLAG_COUNTS = (1, 1, 2, 2, 3, 3, 4, 5)


def reading(domain: str, chance: random.Random) -> Reading:
    labels = list(STEMS[domain])
    flagged = chance.sample(labels, min(chance.choice(FLAG_COUNTS), len(labels)))
    scores = []
    for label in labels:
        probability = chance.uniform(0, 0.499) + 0.5 * (label in flagged)
        grade = Part(f"Kellgren-Lawrence grade {chance.randint(2, 4)}", 0.6) if domain == "knee_xray" else None
        scores.append(Score(label, label, f"{domain}.{label}", probability, 0.5, True, grade))
    return Reading(domain, tuple(scores), MODEL)


def searched(impression: str, flagged: Sequence[Score]) -> tuple[set[str], set[str]]:
    """The findings and numbers that have no support, and the findings that are missing."""
    named = {label for label, stem in ALL_STEMS.items() if re.search(stem, impression, re.IGNORECASE)}
    produced = " ".join(f"{score.label} {score.grade.label if score.grade else ''}" for score in flagged)
    numbers = set(re.findall(r"\d+", impression)) - set(re.findall(r"\d+", produced))
    labels = {score.label for score in flagged}
    return (named - labels) | numbers, labels - named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--studies", type=int, default=200)
    arguments, settings = parser.parse_args(), load_settings()
    if (llm := settings.chat_client()) is None:
        parser.error("set RADRELAY_LLM_URL and RADRELAY_LLM_MODEL, or run this under scripts/local_llm.py")
    drafter, chance = Drafter(settings.mappings, llm), random.Random(arguments.seed)
    counts, words = Counter[str](), set[str]()
    for number in range(arguments.studies):
        domains = MIX[number % len(MIX)]
        readings = [reading(domain, chance) for domain in domains]
        flagged = [score for each in readings for score in each.scores if score.flagged]
        draft = drafter.draft(readings)
        impression = draft.text.split("IMPRESSION\n")[1].splitlines()[0]
        unsupported, missed = searched(impression, flagged)
        kind = " and ".join(domains)
        counts.update({"with an unsupported finding": bool(unsupported), "with a missed finding": bool(missed)})
        counts.update({kind: 1, f"{kind}, fell back": bool(draft.fallback), "fell back": bool(draft.fallback)})
        words.update(re.findall(r"\w+", impression.lower()))
        given = ", ".join(f"{score.label} {score.probability:.2f}" for score in flagged)
        print(given, impression, draft.fallback or "", *unsupported, *missed, sep="\t", flush=True)
    print(
        f"\nOf {arguments.studies} delivered drafts:",
        *(f"{n:4} {name}" for name, n in sorted(counts.items())),
        sep="\n",
    )
    print("Every word of their impressions, to be read for findings that the search does not know:", *sorted(words))


if __name__ == "__main__":
    main()
