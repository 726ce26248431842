from math import exp

import pytest

from radrelay.core.mappings import Mappings
from radrelay.reporting.scoring import FindingReader, bleu, rouge_l

DRAFTS = ["There is a possible pleural effusion.", "Possible mass."]
SIGNED = ["There is a possible small pleural effusion.", "A MASS is seen."]


def test_bleu_pools_the_corpus():
    # By hand: 7 of 8 words match, 4 of 6 pairs, 2 of 4 triples and 1 of 3 fours, against 11 words.
    brevity, one, two, three, four = exp(1 - 11 / 8), 7 / 8, 4 / 6, 2 / 4, 1 / 3
    means = [one, (one * two) ** (1 / 2), (one * two * three) ** (1 / 3), (one * two * three * four) ** (1 / 4)]
    assert bleu(DRAFTS, SIGNED) == pytest.approx([brevity * mean for mean in means])


def test_rouge_l_is_the_mean_f1_of_the_longest_common_subsequence():
    assert rouge_l(DRAFTS, SIGNED) == pytest.approx((2 * 6 / 13 + 2 * 1 / 6) / 2)
    assert rouge_l(["mass and edema"], ["edema and mass"]) == pytest.approx(1 / 3)


def test_a_draft_that_claims_nothing_scores_nothing():
    assert (bleu([""], ["..."]), rouge_l([""], ["..."])) == ([0, 0, 0, 0], 0)


def test_a_sites_own_finding_is_counted_under_its_label():
    finder = FindingReader(Mappings(), ["Pleural effusion", "Stafne cavitas"])
    assert finder.stated("Possible stafne cavitas. Pleural fluid. No mass.") == {"stafne cavitas", "effusion"}
    assert finder.stated("No Stafne cavitas.") == set()
