import pytest
from hypothesis import given
from hypothesis import strategies as st

from radrelay.core.errors import MalformedInputError
from radrelay.fhir.search import Token, escape_token, parse_query


@given(*[st.text("ab|,$\\ %", min_size=1)] * 2)
def test_an_escaped_token_is_read_back_whole(system, value):
    query = parse_query("Observation", [("code", f"{escape_token(system)}|{escape_token(value)},x")])
    assert query.required == ((Token("code", system, value), Token("code", None, "x")),)


@pytest.mark.parametrize(
    "argument",
    [
        ("patinet", "1"),
        ("patient", ""),
        ("patient.identifier", "sys|"),
        ("code", "a,"),
        ("code:not", "a"),
        ("_count", "-1"),
    ],
)
def test_what_is_not_understood_is_refused_rather_than_ignored(argument):
    with pytest.raises(MalformedInputError, match=argument[0]):
        parse_query("Observation", [argument])
