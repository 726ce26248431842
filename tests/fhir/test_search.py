from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import MalformedInputError
from radrelay.core.identity import Authorities, Authority
from radrelay.fhir.filters import Locale, Match, parse_criterion
from radrelay.fhir.parameters import PARAMETERS
from radrelay.fhir.search import escape_token


@given(*[st.text("ab|,$\\ %", min_size=1)] * 2)
def test_an_escaped_token_is_read_back_whole(system, value):
    criterion = parse_criterion("Observation", "code", f"{escape_token(system)}|{escape_token(value)},x", Locale())
    assert criterion.matches == (Match(system, value), Match(None, "x"))


@given(
    st.sampled_from(list(PARAMETERS["Observation"])),
    st.lists(st.sampled_from([*"|,$\\ -.:/+eTZ0", "ge", "2026", "01", "mm", "Patient"]), max_size=8).map("".join),
)
def test_any_value_is_either_refused_by_name_or_narrows_the_search(name, text):
    try:
        matches = parse_criterion("Observation", name, text, Locale()).matches
    except MalformedInputError as error:
        assert name in str(error)
    else:
        assert matches
        assert all(match.system or match.value for match in matches)


def test_a_patient_is_found_under_any_name_of_their_authority():
    locale = Locale(authorities=Authorities([Authority("HOSP", aliases=("MAIN_RIS",))]))
    assert Match("HOSP", "7") in parse_criterion("Observation", "patient.identifier", "MAIN_RIS|7", locale).matches
