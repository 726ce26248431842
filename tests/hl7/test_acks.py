import hl7
import pytest
from hl7apy.parser import parse_message

from radrelay.hl7.acks import acknowledge
from radrelay.hl7.header import Hl7Error, check, decode, find_header
from tests.support.messages import msh, oru, pid

MALFORMED = {
    "not HL7": ("hello", 100, "does not begin with an MSH"),
    "empty": ("", 100, "does not begin with an MSH"),
    "no type": (msh(""), 101, "MSH-9"),
    "no control id": (oru(control=""), 101, "MSH-10"),
    "no version": (oru(version=""), 101, "MSH-12"),
    "version 3": (oru(version="3.0"), 203, "MSH-12"),
    "no PID": (msh("ORU^R01") + "\rOBR|1", 100, "no PID"),
    "no patient id": (msh("ORU^R01") + "\rPID|1||||A^B\rOBR|1", 101, "PID-3"),
    "an authority but no id": (oru(patient=""), 101, "PID-3"),
    "no OBR": (msh("ORU^R01") + "\r" + pid("1"), 100, "no OBR"),
    "a lost line end": (oru().replace("\rOBX|2", "OBX|2"), 100, "does not start its line"),
    "two messages": (oru() + oru(), 100, "more than one MSH"),
}


@pytest.mark.parametrize(("text", "code", "cause"), MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_message_gets_an_ar_that_names_the_cause(text, code, cause):
    with pytest.raises(Hl7Error) as caught:
        check(text)
    ack = hl7.parse(acknowledge(find_header(text), caught.value).content)
    assert (ack["MSA.F1"], ack["ERR.F3.R1.C1"]) == ("AR", str(code))
    assert cause in ack["ERR.F8"]


def test_an_ack_swaps_the_parties_and_echoes_the_control_id():
    content = acknowledge(find_header(oru(control="C7"))).content.decode()
    ack = parse_message(content)
    assert ack.validate()
    assert (ack.msh.msh_3.value, ack.msh.msh_5.value, ack.msh.msh_9.value) == ("RADRELAY", "RIS", "ACK^R01^ACK")
    assert (ack.msa.msa_1.value, ack.msa.msa_2.value) == ("AA", "C7")


@pytest.mark.parametrize("version", ["2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8"])  # hl7apy needs MSH-9.3
@pytest.mark.parametrize("error", [None, Hl7Error(101, "Empty.", "PID", 3)])
def test_an_ack_is_valid_in_the_version_of_its_message(version, error):
    ack = parse_message(acknowledge(find_header(oru(version=version)), error).content.decode())
    assert (ack.version, ack.validate(), ack.msa.msa_1.value) == (version, True, "AR" if error else "AA")


def test_a_control_id_in_other_delimiters_is_echoed_in_ours():
    header = find_header("MSH#!@$%#RIS!1.2####20260105##ORU!R01#7|$F$#P#2.5")
    ack = hl7.parse(acknowledge(header).content)
    assert (ack["MSA.F2"], ack["MSH.F5.R1.C2"]) == ("7|#", "1.2")


def test_before_version_2_5_the_cause_is_in_err_1():
    ack = hl7.parse(acknowledge(find_header(oru(version="2.3")), Hl7Error(101, "Empty.", "PID", 3)).content)
    assert str(ack.segment("MSH")[9]) == "ACK^R01"
    assert str(ack.segment("ERR")) == "ERR|PID^1^3^101&Empty.&HL70357"


@pytest.mark.parametrize(
    ("commit", "application", "failed", "answer"),
    [
        ("AL", "NE", False, "CA"),
        ("AL", "AL", True, "CR"),
        ("NE", "AL", False, "AA"),
        ("NE", "NE", False, None),
        ("ER", "NE", False, None),
        ("ER", "NE", True, "CR"),
        ("SU", "NE", False, "CA"),
        ("SU", "NE", True, None),
        ("ER", "AL", False, "AA"),
        ("NE", "ER", True, "AR"),
        ("NE", "SU", True, None),
    ],
)
def test_enhanced_mode(commit, application, failed, answer):
    ack = acknowledge(find_header(oru(extra=f"|||{commit}|{application}")), Hl7Error(100, "x") if failed else None)
    assert (hl7.parse(ack.content)["MSA.F1"] if ack.wanted else None) == answer


@pytest.mark.parametrize(
    ("declared", "codec"),
    [("8859/1", "latin-1"), ("UNICODE UTF-8", "utf-8"), *(("", c) for c in ("utf-8", "utf-8-sig", "cp1252", "utf-16"))],
)
def test_character_sets(declared, codec):
    text = oru("8×6 mm ± 1 µm, caractérisé", extra=f"||||||{declared}")
    assert decode(text.encode(codec)) == text


@pytest.mark.parametrize(
    ("declared", "codec", "words"),
    [
        ("8859/1", "cp1252", "8 – 9 mm, “stable”"),
        ("8859/1", "utf-8", "8×6 mm"),
        ("ASCII", "latin-1", "8×6 mm"),
        ("ISO-8859-2", "iso8859-2", "płuco"),
        ("8859/7", "iso8859-7", "όζος"),
        ("Windows-1251", "cp1251", "узел"),
        ("GB 18030-2000", "gb18030", "肺结节"),
        ("BIG-5", "big5", "肺結節"),
        ("KS X 1001", "euc-kr", "폐결절"),
        ("~ISO IR87", "iso2022-jp", "肺結節"),
        ("UNICODE UTF-16", "utf-16-be", "plain"),
        ("UNICODE UTF-32", "utf-32", "8×6 mm"),
    ],
)
def test_character_sets_beyond_the_usual(declared, codec, words):
    text = oru(words, extra=f"||||||{declared}")
    assert decode(text.encode(codec)) == text


def test_bytes_that_break_the_declared_character_set_are_refused():
    with pytest.raises(Hl7Error, match="MSH-18 declares UNICODE UTF-8"):
        decode(oru("8×6 mm", extra="||||||UNICODE UTF-8").encode("latin-1"))
