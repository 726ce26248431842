"""HAPI HL7v2 sends to the service, and strictly reads our ACKs and ORUs."""

import pytest

from radrelay.core.errors import RefusedError
from radrelay.hl7.sender import send
from tests.counterparts.hapi_hl7.peer import hapi_hl7_peer, values
from tests.support.messages import mdm, msh, order, oru, pid, segment, unique
from tests.support.revisions import AWKWARD, EVERY_KIND, LESIONS, SYMBOLS, with_order, written
from tests.support.service import Service, mllp_destination

pytestmark = pytest.mark.interop

VERSIONS = ["2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.8"]
UTF8 = "||||||UNICODE UTF-8"


@pytest.fixture(scope="module")
def hapi(tmp_path_factory):
    with hapi_hl7_peer(tmp_path_factory.mktemp("hapi_hl7")) as peer:
        yield peer


@pytest.fixture(scope="module")
def site(tmp_path_factory, hapi):
    with Service(tmp_path_factory.mktemp("site"), destinations=[mllp_destination("hapi", hapi.port)]) as service:
        yield service


@pytest.fixture
def who():
    return {"patient": unique("H"), "accession": unique("HA")}


def answer(hapi, site, message):
    """HAPI itself pairs the ACK with the message, by MSA-2."""
    return values(hapi.send(site.mllp_port, message), "MSA.1")[0]


def await_orus(hapi, site, patient, count=1):
    def arrived():
        assert site.sql("select detail from deliveries where state = 'parked'") == []
        found = [message for message in hapi.accepted() if values(message, "PID.3/CX.1") == [patient]]
        return len(found) >= count and found

    return site.wait_for(arrived, "HAPI to accept our ORU")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_report_of_each_version_comes_back_as_lesions(hapi, site, who, version):
    assert answer(hapi, site, oru(version=version, **who)) == "AA"
    (result,) = await_orus(hapi, site, who["patient"])
    assert values(result, "OBX.3/CE.1").count("786838002") == 2


@pytest.mark.parametrize("version", VERSIONS)
def test_a_refusal_in_each_version_says_why(hapi, site, version):
    ack = hapi.send(site.mllp_port, oru(patient="", version=version))
    assert values(ack, "MSA.1") == ["AR"]
    assert values(ack, "ERR.3/CWE.1") + values(ack, "ERR.1/ELD.4/CE.1") + values(ack, "CM_ELD.4/CE.1") == ["101"]


@pytest.mark.parametrize(
    ("patient", "modes", "code"),
    [("100", "AL|NE", "CA"), ("100", "AL|AL", "CA"), ("100", "NE|AL", "AA"), ("", "AL|NE", "CR")],
)
def test_enhanced_acknowledgements(hapi, site, patient, modes, code):
    assert answer(hapi, site, oru(patient=patient, control=unique("E"), extra=f"|||{modes}")) == code


def _imaging_order(kind, *rest):
    obr = segment("OBR", f1=1, f3="O1", f4="XRC^XR chest", f24="CR")
    return "\r".join([msh(kind), pid("200"), segment("ORC", f1="SC", f5="CM"), "TQ1|1", obr, *rest])


def _adt(kind, *rest):
    return "\r".join([msh(kind), "EVN||20260105120000", pid("201"), *rest])


@pytest.mark.parametrize(
    "message",
    [
        order("200", version="2.3.1"),
        _imaging_order("OMI^O23^OMI_O23", "IPC|O1|RP1|1.2.3|SPS1|CR"),
        _imaging_order("OMG^O19^OMG_O19"),
        mdm("She has a 5 mm lung nodule.", "202").replace("\rTXA", "\rPV1|1|O\rTXA"),
        _adt("ADT^A08^ADT_A01", "PV1|1|O"),
        _adt("ADT^A40^ADT_A39", "MRG|203^^^HOSP^MR"),
        _adt("ADT^A47^ADT_A30", "MRG|204^^^HOSP^MR"),
    ],
    ids=lambda message: message.split("|")[8],
)
def test_other_types_are_accepted_and_read(hapi, site, message):
    assert answer(hapi, site, message) == "AA"
    site.settle()
    # An order gets as far as needing an archive, and an update as far as needing a patient that we know.
    ((state, detail),) = site.sql("select state, detail from inbox order by id desc limit 1")
    assert state == "done" or detail.startswith(("Neither image_dir", "We hold nothing"))


def test_the_life_of_a_report_with_its_visit_order_and_symbols(hapi, site, who):
    versions = [(f"An {SYMBOLS}.", "F"), ("A 35 mm mass in the left lung.", "C"), ("Cancelled.", "X")]
    for number, (text, status) in enumerate(versions, 1):
        report = with_order(oru(text, status=status, issued=f"2026010511000{number}", extra=UTF8, **who))
        assert answer(hapi, site, report) == "AA"
        results = await_orus(hapi, site, who["patient"], number)
    assert [values(result, "OBR.25") for result in results] == [["P"], ["P"], ["X"]]
    places = ("PV1.19/CX.1", "OBR.29/EIP.1/EI.1", "OBR.16/XCN.2/FN.1", "OBR.29/EIP.2/EI.1")
    assert [values(results[0], place)[0] for place in places] == ["V77", "PL9", "Núñez", who["accession"]]
    assert SYMBOLS in values(results[0], "OBX.5")


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_each_kind_of_oru_passes_the_strict_check(hapi, kind):
    message = written(EVERY_KIND[kind])
    send("127.0.0.1", hapi.port, message.encode())
    read = hapi.accepted()[-1]
    assert len(values(read, "ORU_R01.OBSERVATION")) == message.count("\rOBX|")
    assert (AWKWARD in values(read, "OBX.5")) == (kind == "awkward text")


@pytest.mark.parametrize(
    ("sound", "broken", "words"),
    [
        ("|8|mm", "|eight|mm", "eight"),
        ("|19600102|", "|02/01/1960|", "02/01/1960"),
        ("\rPV1|1|O|", "\rPV1|1||", "PV1-2 is required"),
        ("\rTQ1", "\rMRG|1\rTQ1", "MRG"),
        ("|RAD|P|", "|RAD|P~F|", "OBR-25 repeats"),
        ("|A1|", "|A^1|", "OBR-18 has too many components"),
        ("^RADRELAY|", "^RADRELAY2|", "ORC-3 is too long"),
    ],
)
def test_the_strict_check_can_fail(hapi, sound, broken, words):
    with pytest.raises(RefusedError, match=words):
        send("127.0.0.1", hapi.port, written(LESIONS).replace(sound, broken).encode())
