"""The labeller's F1, the similar reports' precision and what scrubbing keeps, on Open-i's reports and labels."""

import argparse
import hashlib
import json
import random
import statistics
import tempfile
import time
import tomllib
import tracemalloc
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from radrelay.core.examples import Example
from radrelay.core.mappings import Mappings
from radrelay.reporting.labeller import Labeller, affirmed
from radrelay.reporting.phrases import tokens
from radrelay.reporting.scrubbing import Scrubber
from radrelay.reporting.search_terms import SearchTerms
from radrelay.settings import Settings
from radrelay.store import examples, results
from radrelay.store.database import Database
from radrelay.workflows.corpus import similar_reports

HALVES = ("development", "held-back")
NEIGHBOURS = 3
_TERMS = tomllib.loads(Path(__file__).with_name("openi_terms.toml").read_text(encoding="utf-8"))
_PATTERNS: dict[str, list[str]] = _TERMS["nih"] | _TERMS["others"]
GROUPS: dict[str, list[str]] = {"five": _TERMS["paper_five"], "nih": list(_TERMS["nih"]), "all": list(_PATTERNS)}


@dataclass(frozen=True, slots=True)
class Report:
    text: str
    findings: frozenset[str]


def load(path: Path, half: str) -> list[Report]:
    records = (json.loads(line) for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip())
    headings = ("indication", "comparison", "findings", "impression")
    return [
        Report("\n".join(f"{name.upper()}: {record[name]}" for name in headings), frozenset(_findings(record["mesh"])))
        for record in records
        if HALVES[hashlib.sha256(str(record["id"]).encode()).digest()[0] % 2] == half
    ]


def _findings(terms: Iterable[str]) -> Iterator[str]:
    for head, *qualifiers in ([part.strip() for part in term.split("/")] for term in terms):
        for finding, patterns in _PATTERNS.items():
            for wanted, *required in (pattern.split("/") for pattern in patterns):
                if wanted in ("*", head) and set(required) <= set(qualifiers):
                    yield finding


def label_counts(reports: Sequence[Report]) -> Counter[tuple[str, bool, bool]]:
    """Reports by finding, whether we state it (firmly or not), and whether Open-i has it."""
    labeller = Labeller(Mappings())
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for report in reports:
        stated = affirmed(labeller.label(report.text))
        counts.update(
            (finding, finding in stated, finding in report.findings) for finding in {*stated, *report.findings}
        )
    return counts


def micro_scores(counts: Counter[tuple[str, bool, bool]], findings: Sequence[str]) -> tuple[float, float, float]:
    """Precision, recall and F1."""
    right, extra, missed = (
        sum(counts[finding, *cell] for finding in findings) for cell in ((True, True), (True, False), (False, True))
    )
    return right / max(right + extra, 1), right / max(right + missed, 1), 2 * right / max(2 * right + extra + missed, 1)


@contextmanager
def stored_corpus(by_id: Mapping[str, Example]) -> Iterator[Database]:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_validate({"data_dir": folder, "database_url": None})
        with closing(Database(settings)) as database:
            database.migrate()
            store(database, by_id)
            yield database


def store(database: Database, by_id: Mapping[str, Example]) -> None:
    with database.write() as connection:
        results.lock_patients(connection, ["anyone"])
        examples.tally(connection, examples.add(connection, "anyone", by_id))


def neighbour_shares(reports: Sequence[Report], findings: Sequence[str]) -> dict[str, float]:
    """Of the neighbours of the reports with a finding, the share that has it too. A report is not its own neighbour."""
    mappings = Mappings()
    labeller = Labeller(mappings)
    scrubber, terms = Scrubber(mappings, labeller), SearchTerms(mappings, labeller)
    scrubbed = {report: scrubber.scrub(report.text) for report in reports}
    sources = {text: report for report, text in scrubbed.items() if text}
    stored = {
        hashlib.sha256(text.encode()).hexdigest(): Example("openi", terms.of_example(text), text) for text in sources
    }
    with stored_corpus(stored) as database:
        corpus = similar_reports(database, mappings)

        def neighbours(report: Report) -> list[Report]:
            nearest = corpus.nearest(report.text, "openi", NEIGHBOURS + 1)
            return [sources[text] for text in nearest if text != scrubbed[report]][:NEIGHBOURS]

        found = {f: [f in n.findings for r in reports if f in r.findings for n in neighbours(r)] for f in findings}
    return {finding: sum(hits) / len(hits) for finding, hits in found.items() if hits}


def kept_shares(reports: Sequence[Report]) -> dict[str, float]:
    """What scrubbing keeps. Open-i has put XXXX for names, dates and many other words, so no such sentence can stay."""
    labeller = Labeller(Mappings())
    scrubber = Scrubber(Mappings(), labeller)
    totals: Counter[str] = Counter()
    kept: Counter[str] = Counter()
    for report in reports:
        stating = (sentence.words for sentence in labeller.sentences(report.text) if sentence.states_findings)
        texts = (report.text[words[0].start : words[-1].end] for words in stating)
        sentences = [text for text in texts if any(word.isalpha() for word in tokens(text))]
        safe, example = len(list(scrubber.sentences(report.text))), scrubber.scrub(report.text)
        stated = affirmed(labeller.label(report.text))
        for name, part, whole in (
            ("reports", bool(example), bool(sentences)),
            ("sentences", safe, len(sentences)),
            ("sentences without XXXX", safe, sum("XXXX" not in text for text in sentences)),
            ("stated findings", len(stated.intersection(affirmed(labeller.label(example)))), len(stated)),
        ):
            kept[name] += part
            totals[name] += whole
    return {name: kept[name] / total for name, total in totals.items()}


def search_cost(reports: Sequence[Report], size: int) -> dict[str, float]:
    """Each example has the terms of two reports drawn at random, which gives more distinct sets than a site would."""
    mappings, chance = Mappings(), random.Random(0)
    terms = SearchTerms(mappings, Labeller(mappings))
    drawn = [terms.of_example(report.text) for report in reports]

    def example(number: int) -> dict[str, Example]:
        joined = dict(chance.choice(drawn) + chance.choice(drawn))
        return {str(number): Example("openi", tuple(sorted(joined.items())), f"{number:400}")}

    made = {id_: each for number in range(size) for id_, each in example(number).items()}
    with stored_corpus(made) as database:
        corpus, milliseconds = similar_reports(database, mappings), []
        for number, report in enumerate(reports):
            store(database, example(size + number))
            start = time.process_time()
            corpus.nearest(report.text, "openi")
            milliseconds.append(1000 * (time.process_time() - start))
        tracemalloc.start()
        similar_reports(database, mappings).nearest("", "openi")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return {
        "distinct vectors": len({each.terms for each in made.values()}),
        "first search, ms": milliseconds[0],
        "median, ms": statistics.median(milliseconds),
        "99th percentile, ms": statistics.quantiles(milliseconds, n=100)[-1],
        "peak memory, MB": peak / 1e6,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path, help="JSON Lines: id, indication, comparison, findings, impression, mesh")
    parser.add_argument("--half", choices=HALVES, default="held-back")
    parser.add_argument("--speed", type=int, metavar="SIZE", help="Also time searches among this many examples.")
    arguments = parser.parse_args()
    reports = load(arguments.reports, arguments.half)
    counts = label_counts(reports)
    print(f"{len(reports):,} reports\n\n{'':28}labels  precision  recall     F1")
    for name, findings in (GROUPS | {finding: [finding] for finding in GROUPS["all"]}).items():
        labels = sum(len(report.findings.intersection(findings)) for report in reports)
        print("{:28}{:6}{:11.3f}{:8.3f}{:7.3f}".format(name, labels, *micro_scores(counts, findings)))
    print(f"\nOf the {NEIGHBOURS} nearest to a report with a finding, those that have it too:")
    for finding, share in neighbour_shares(reports, GROUPS["nih"]).items():
        print(f"{finding:28}{share:6.1%}")
    print("\nKept in examples:")
    for name, share in kept_shares(reports).items():
        print(f"{name:28}{share:6.1%}")
    if arguments.speed:
        print(f"\nCPU time of a search among {arguments.speed:,}, each just after a new report is stored:")
        for name, figure in search_cost(reports, arguments.speed).items():
            print(f"{name:28}{figure:6.1f}")


if __name__ == "__main__":
    main()
