import os

import pytest

from radrelay.demo.scenario import run_demo
from radrelay.demo.service import free_port
from radrelay.settings import Settings
from tests.support.service import size_mm


def check(outcome):
    lesions = [(size_mm(lesion), lesion["bodySite"]["coding"][0]["code"]) for lesion in outcome.lesions]
    assert lesions == [(12, "42400003"), (5, "41224006")]
    assert "MACHINE-MADE" in outcome.draft["conclusion"]
    assert len({score["component"][1]["valueQuantity"]["value"] for score in outcome.scores}) >= 3
    draft_oru, lesion_oru = outcome.orus
    assert draft_oru.count("|cad-finding^") == len(outcome.scores)
    assert lesion_oru.count("|786838002^") == 2


def test_both_jobs_without_an_llm():
    check(run_demo(Settings(llm_url=None), progress=print))


def test_both_jobs_fall_back_visibly_when_the_llm_is_down():
    outcome = run_demo(Settings(llm_url=f"http://127.0.0.1:{free_port()}/v1", llm_model="down"), progress=print)
    check(outcome)
    assert all("LLM server did not answer" in oru for oru in outcome.orus)


@pytest.mark.llm
def test_both_jobs_through_a_real_llm():
    settings = Settings(llm_url=os.environ["RADRELAY_LLM_URL"], llm_model=os.environ["RADRELAY_LLM_MODEL"])
    outcome = run_demo(settings, progress=print)
    check(outcome)
    assert all("LLM" in oru and "LLM server" not in oru for oru in outcome.orus)
