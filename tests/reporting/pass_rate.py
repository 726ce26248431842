"""How often an LLM's prose passes the draft check. Prints each impression, to be read.

python scripts/local_llm.py python -m tests.reporting.pass_rate [SEED [STUDIES]]
"""

import os
import random
import sys

from radrelay.core.mappings import Mappings
from radrelay.llm.chat import ChatClient
from radrelay.reporting.drafting import Drafter
from radrelay.reporting.prob2text import band_study, describe, only_flagged
from tests.reporting.studies import FINDINGS, image


def main(seed=1, studies=20):
    llm = ChatClient(os.environ["RADRELAY_LLM_URL"], os.environ["RADRELAY_LLM_MODEL"], timeout_seconds=300)
    drafter = Drafter(Mappings(), llm)
    chance = random.Random(seed)
    passed = 0
    for number in range(studies):
        flagged = chance.sample(FINDINGS, 1 + number % 7)
        readings = [image(**{name: chance.uniform(0, 0.5) + 0.5 * (name in flagged) for name in FINDINGS})]
        draft = drafter.draft(readings)
        passed += draft.fallback is None
        print(describe(only_flagged(band_study(readings))))
        print("->", draft.fallback or draft.text.split("IMPRESSION\n")[1].splitlines()[0], end="\n\n", flush=True)
    print(f"{passed} of {studies} passed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
