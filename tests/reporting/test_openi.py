import pytest

from benchmarks.reports import openi


@pytest.fixture(scope="module")
def reports(data_dir):
    return openi.load(data_dir / "text" / "openi-reports.jsonl", "held-back")


def test_the_labeller_agrees_with_openi(reports):
    counts = openi.label_counts(reports)
    scores = {group: openi.micro_scores(counts, findings)[2] for group, findings in openi.GROUPS.items()}
    assert min(scores.values()) >= 0.88, scores


def test_a_nodule_reports_neighbours_have_a_nodule(reports):
    assert openi.neighbour_shares(reports, ["nodule"])["nodule"] >= 0.7
