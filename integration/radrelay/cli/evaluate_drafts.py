"""`radrelay evaluate --drafts`: how near drafts come to signed reports."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from radrelay.cli.output import print_json, print_table, print_text
from radrelay.cli.tallies import print_tallies, tally_figures
from radrelay.lesions.scoring import Tally
from radrelay.reporting.drafting import Drafter
from radrelay.reporting.pairs import Pair
from radrelay.reporting.scoring import FindingReader, bleu, rouge_l
from radrelay.reporting.template import claims
from radrelay.settings import Settings


@dataclass(slots=True)
class _Run:
    pairs: list[Pair] = field(default_factory=list)
    claimed: list[str] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    not_analysed: Counter[str] = field(default_factory=Counter)
    fallbacks: Counter[str] = field(default_factory=Counter)


def evaluate_drafts(pairs: Iterable[Pair], settings: Settings, *, differences: bool, as_json: bool) -> None:
    run = _drafted(pairs, settings)
    finder, signed = FindingReader(settings.mappings, run.labels), [pair.signed for pair in run.pairs]
    overall, by_finding, differing = Tally(), defaultdict[str, Tally](Tally), []
    for pair, claimed in zip(run.pairs, run.claimed, strict=True):
        ours, theirs = finder.stated(claimed), finder.stated(pair.signed)
        for finding in sorted(ours | theirs):
            for tally in (overall, by_finding[finding]):
                tally.add(finding in ours or None, finding in theirs or None)
            if differences and (finding in ours) != (finding in theirs):
                differing.append(
                    {"id": pair.id, "finding": finding, "only_in": "draft" if finding in ours else "signed"}
                )
    tallies = dict(sorted(by_finding.items()))
    overlap = {f"bleu_{order}": value for order, value in enumerate(bleu(run.claimed, signed), 1)}
    overlap["rouge_l"] = rouge_l(run.claimed, signed)

    if as_json:
        line = {"reports": len(signed), "clinical": tally_figures(overall), **overlap}
        line["findings"] = {name: tally_figures(tally) for name, tally in tallies.items()}
        line |= {"not_analysed": dict(run.not_analysed), "fallback_reasons": dict(run.fallbacks)}
        print_json(line | ({"differences": differing} if differences else {}))
        return
    print_text(f"Reports: {len(signed)}.\n")
    print_tallies("Finding", tallies | {"clinical (all findings)": overall})
    print_text("\n" + "  ".join(f"{name.upper().replace('_', '-')} {value:.3f}" for name, value in overlap.items()))
    for what, reasons in (("Images not analysed", run.not_analysed), ("Drafts that fell back", run.fallbacks)):
        if reasons:
            print_text(
                "\n".join([f"{what}: {reasons.total()}.", *(f"  {n}: {why}" for why, n in reasons.most_common())])
            )
    if differing:
        print_table(("Report", "Finding", "Only in"), (list(each.values()) for each in differing))


def _drafted(pairs: Iterable[Pair], settings: Settings) -> _Run:
    """The examples are the starting set: the site's own would hold the very reports that the drafts are scored on."""
    run, reader = _Run(), cache(settings.image_reader)
    drafter = Drafter(settings.mappings, settings.chat_client(), settings.prob2text)
    for pair in pairs:
        if (text := pair.draft) is None:
            readings = [reader().read_file(path, heat_maps=False) for path in pair.images]
            draft = drafter.draft(readings)
            text = draft.text
            run.labels.update(score.label for reading in readings for score in reading.scores)
            run.not_analysed.update(reading.not_analysed for reading in readings if reading.not_analysed)
            run.fallbacks.update(filter(None, [draft.fallback]))
        run.pairs.append(pair)
        run.claimed.append(claims(text))
    return run
