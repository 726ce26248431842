import json
from dataclasses import replace

import pytest

from radrelay.core.mappings import Mappings
from radrelay.core.readings import Reading
from radrelay.llm.chat import ChatClient
from radrelay.reporting.drafting import Drafter
from tests.llm.faulty_server import Reply, completion, serving
from tests.reporting.studies import image

STUDY = [
    replace(image(cardiomegaly=0.95, effusion=0.6, nodule=0.1), sop_uid="1.2.840.99"),
    Reading(None, not_analysed="no model covers a lateral chest"),
]
TEMPLATE = Drafter(Mappings()).draft(STUDY)
TEMPLATE_PROSE = "Suspected cardiomegaly. Possible pleural effusion."
SOUND = "Cardiomegaly is suspected, and a pleural effusion is possible."
INVENTED = "Suspected cardiomegaly. Possible left pneumothorax and sarcoidosis."


def says(prose):
    return completion(json.dumps({"impression": prose}))


def draft_with(*replies, readings=STUDY):
    with serving(*replies) as server:
        draft = Drafter(Mappings(), ChatClient(server.url, "small")).draft(readings)
    return draft, [request.body["messages"] for request in server.requests]


def test_sound_prose_replaces_only_the_flagged_sentences():
    draft, asked = draft_with(says(SOUND.replace(", ", ",\r\n")))
    assert draft.text.startswith(TEMPLATE.text.replace(TEMPLATE_PROSE, SOUND) + "\n\nNOTE\nAn LLM worded")
    assert [producer.kind for producer in draft.producers] == ["rules", "llm"]
    assert (draft.fallback, len(asked)) == (None, 1)


def test_llm_is_told_the_flagged_findings_and_nothing_else():
    _, [messages] = draft_with(says(SOUND))
    description = "Suspected (flagged, high score): cardiomegaly.\nPossible (flagged): pleural effusion."
    assert messages[-1] == {"role": "user", "content": description}
    assert "1.2.840.99" not in json.dumps(messages)


def test_faulty_prose_goes_back_once_with_its_faults_named():
    draft, [_, retry] = draft_with(says(INVENTED), says(SOUND))
    assert INVENTED in retry[-2]["content"]
    for fault in (
        'not flagged: "pneumothorax"',
        'flagged finding: "pleural effusion"',
        'site: "left"',
        '"sarcoidosis"',
    ):
        assert fault in retry[-1]["content"]
    assert SOUND in draft.text
    assert draft.fallback is None


FALLBACKS = {
    "faulty twice": ([says(INVENTED)], 2, "failed the check twice (it named a finding that was not flagged;"),
    "server error": ([Reply(status=500)], 1, "HTTP 500"),
    "server error on the retry": ([says(INVENTED), Reply(status=500)], 2, "HTTP 500"),
    "cut off": ([completion('{"impression": "sarcoidosis', "length")], 1, "cut off"),
    "schema ignored": ([completion('["sarcoidosis"]')], 1, "held no impression"),
    "impression is not text": ([says(["sarcoidosis"])], 1, "held no impression"),
}


@pytest.mark.parametrize(("replies", "calls", "reason"), FALLBACKS.values(), ids=FALLBACKS)
def test_template_goes_out_and_says_why(replies, calls, reason):
    draft, asked = draft_with(*replies)
    assert reason in draft.fallback
    assert draft.text == f"{TEMPLATE.text}\n\nNOTE\nThe impression is from the template, because {draft.fallback}."
    assert "sarcoidosis" not in draft.text
    assert (draft.producers, len(asked)) == (TEMPLATE.producers, calls)


@pytest.mark.parametrize("readings", [STUDY[1:], [image(mass=0.1)]], ids=["nothing scored", "nothing flagged"])
def test_llm_is_not_asked_when_it_has_nothing_to_word(readings):
    assert draft_with(says(SOUND), readings=readings) == (Drafter(Mappings()).draft(readings), [])


@pytest.mark.llm
def test_live_llm_words_the_impression(live_llm):
    draft = Drafter(Mappings(), live_llm).draft(STUDY)
    assert draft.fallback is None
    assert live_llm.producer in draft.producers
    prose = draft.text.split("IMPRESSION\n")[1].splitlines()[0].lower()
    assert "cardiomegaly" in prose
    assert "pleural effusion" in prose
