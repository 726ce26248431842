import math
import random
from collections import Counter

import pytest

from radrelay.core.mappings import Mappings
from radrelay.reporting import term_index
from radrelay.reporting.labeller import Labeller, affirmed
from radrelay.reporting.scrubbing import Scrubber
from radrelay.reporting.similar import SimilarReports
from radrelay.reporting.term_index import TermIndex
from tests.reporting.studies import FINDINGS

SIMILAR, LABELLER = SimilarReports(Mappings()), Labeller(Mappings())
REPORTED = {
    "chest_xray": FINDINGS,
    "knee_xray": ["osteoarthritis"],
    "knee_mri": ["cartilage_defect"],
    "dental_panoramic": ["restoration", "missing_teeth", "appliance", "implant", "over_32_teeth", "periodontitis"],
}
STARTING = Mappings().toml("reporting/starting_reports.toml")


def findings(text):
    return affirmed(LABELLER.label(text))


@pytest.mark.parametrize(("domain", "finding"), [(domain, each) for domain in REPORTED for each in REPORTED[domain]])
def test_every_reported_finding_has_an_example_of_its_own_domain(domain, finding):
    examples = SIMILAR.nearest(f"Possible {finding.replace('_', ' ')}.", domain)
    assert finding in findings(examples[0])
    assert len(set(examples)) == 3
    assert set(examples) <= set(STARTING[domain])


@pytest.mark.parametrize("text", ["No pleural effusion. No nodule.", ""])
def test_a_report_without_findings_gets_unremarkable_examples(text):
    assert [findings(example) for example in SIMILAR.nearest(text, "chest_xray")] == [set()] * 3


def test_a_nodular_opacity_gets_an_example_of_a_nodule():
    assert "nodule" in findings(SIMILAR.nearest("A small nodular density.", "chest_xray")[0])


def test_there_are_no_more_examples_than_the_domain_has():
    assert sorted(SIMILAR.nearest("Osteoarthritis.", "knee_xray", 50)) == sorted(STARTING["knee_xray"])
    assert SIMILAR.nearest("A nodule.", "chest_ct") == []


def test_the_starting_examples_would_pass_scrubbing():
    scrubber = Scrubber(Mappings(), LABELLER)
    assert [text for texts in STARTING.values() for text in texts if scrubber.scrub(text) != text] == []


def by_cosine(counts, query):
    def vector(terms):
        weights = {"": term_index._COMMON_WEIGHT}
        for term, frequency in terms:
            if having := sum(count for others, count in counts.items() if term in dict(others)):
                weights[term] = frequency * (1 + round(4 * math.log(counts.total() / having)) / 4)
        return {term: weight / math.hypot(*weights.values()) for term, weight in weights.items()}

    wanted = vector(query)
    cosines = {terms: sum(wanted.get(term, 0) * x for term, x in vector(terms).items()) for terms in +counts}
    return sorted(cosines, key=lambda terms: (-round(cosines[terms], 9), terms))


def test_the_tree_ranks_by_cosine_whatever_came_and_went_before():
    chance, index, counts = random.Random(1), TermIndex(), Counter()

    def some_terms():
        return tuple(sorted((term, chance.choice((0.5, 1))) for term in chance.sample("abcdef", chance.randrange(4))))

    index.add((), 1000)  # so that the weights often hold still, and new sets wait outside the tree
    counts[()] = 1000
    for step in range(500):
        terms = some_terms()
        change = -counts[terms] if terms and step % 7 == 0 else 1
        index.add(terms, change)
        counts[terms] += change
        if step % 20 < 2:
            query = some_terms()
            assert list(index.ranked(query)) == by_cosine(counts, query)


def test_a_new_report_builds_no_new_tree(monkeypatch):
    index, new = TermIndex(), (("edema", 1), ("mass", 1))
    for terms in ((), new[:1], new[1:]):
        index.add(terms, 1000)
    next(index.ranked(()))
    monkeypatch.delattr(term_index, "KDTree")
    index.add(new, 1)
    assert next(index.ranked(new)) == new
