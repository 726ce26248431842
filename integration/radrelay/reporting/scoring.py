"""How near drafts come to signed reports, in their findings and in their words."""

import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from rapidfuzz.distance import Indel
from sacrebleu.metrics.bleu import BLEU

from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, affirmed


class FindingReader:
    def __init__(self, mappings: Mappings, labels: Iterable[str]) -> None:
        """`labels` are the models' names for their outputs. One that the labeller lacks counts as a finding."""
        self._labeller = Labeller(mappings)
        self._own = {label: label.lower() for label in labels if not self._labeller.label(label)}

    def stated(self, text: str) -> set[str]:
        """A hedged finding counts, since a draft has no other kind."""
        return set(affirmed(self._labeller.label(text, self._own)))


def bleu(drafts: Sequence[str], signed: Sequence[str]) -> list[float]:
    """Corpus BLEU-1 to BLEU-4, from 0 to 1, without smoothing."""
    metric = BLEU(tokenize="none", smooth_method="none")
    ours, theirs = ([" ".join(_words(text)) for text in texts] for texts in (drafts, signed))
    counted = metric.corpus_score(ours, [theirs])
    totals = counted.counts, counted.totals, counted.sys_len, counted.ref_len
    return [BLEU.compute_bleu(*totals, max_ngram_order=order).score / 100 for order in range(1, 5)]


def rouge_l(drafts: Sequence[str], signed: Sequence[str]) -> float:
    """The mean F1 of each pair's longest common subsequence of words, which is their Indel similarity."""
    pairs = zip(map(_words, drafts), map(_words, signed), strict=True)
    return fmean(Indel.normalized_similarity(ours, theirs) if ours else 0 for ours, theirs in pairs)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
