import pytest

from radrelay.core.errors import MalformedInputError
from radrelay.documents import document_text
from tests.support.messages import b64
from tests.support.writings import cda_around, cda_sections


def test_cda_gives_what_its_sections_show():
    findings = """<title>Findings</title><text>A <content revised="delete">4</content><content>8</content> mm
        nodule.<!-- not shown --><br/>No effusion.<list><item>First</item><item>Second</item></list>
        <table><tbody><tr><td>RUL</td><td>8 mm</td></tr></tbody></table></text>
        <component><section><title>Heart</title><text>Normal.</text></section></component>"""
    text = document_text(cda_sections(findings, "<title>Impression</title><text>Nodule.</text>").encode(), "text/xml")
    assert [" ".join(line.split()) for line in text.splitlines() if line] == [
        *("Findings", "A 8 mm nodule.", "No effusion.", "First", "Second", "RUL 8 mm"),
        *("Heart", "Normal.", "Impression", "Nodule."),
    ]


@pytest.mark.parametrize("codec", ["iso-8859-2", "utf-16"])
def test_cda_is_read_in_the_encoding_that_it_declares(codec):
    document = cda_sections("<text>Guzek płuca 8×6 mm</text>", prologue=f'<?xml version="1.0" encoding="{codec}"?>')
    assert document_text(document.encode(codec), "").strip() == "Guzek płuca 8×6 mm"


def with_entities(declarations, used):
    return cda_sections(f"<text>{used}</text>", prologue=f"<!DOCTYPE ClinicalDocument [{declarations}]>").encode()


def wrapped(document, times):
    for _ in range(times):
        document = cda_around(f'<nonXMLBody><text representation="B64">{b64(document)}</text></nonXMLBody>')
    return document.encode()


TENFOLD = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
UNREADABLE = {
    "entities that multiply": (with_entities(TENFOLD, "&e12;"), "application/xml", "well-formed|DOCTYPE"),
    "one small entity": (with_entities('<!ENTITY a "nodule">', "&a;"), "application/xml", "DOCTYPE"),
    "cut short": (cda_sections("<text>A nodule.</text>")[:-9].encode(), "text/xml", "well-formed"),
    "other XML": (b"<report>A nodule.</report>", "text/xml", "not a CDA"),
    "no narrative": (cda_sections("").encode(), "text/xml", "no text"),
    "wrapped again and again": (wrapped("A nodule.", 5), "text/xml", "wrapped in more than"),
    "compressed": (
        cda_around('<nonXMLBody><text compression="DF">eA==</text></nonXMLBody>').encode(),
        "",
        "compressed",
    ),
    "an empty MIME package": (b"Content-Type: multipart/mixed; boundary=b\n\n", "", "no text"),
    "HTML that the parser gives up on": (b"<font>A line.<br>" * 400, "text/html", "nested too deeply"),
    "HTML with no body": (b"<!-- nothing -->", "text/html", "no text"),
    "a Word file": (b"PK\x03\x04", "application/msword", "msword"),
    "a Word file whose type mentions XML": (b"PK\x03\x04", "application/vnd.openxmlformats", "well-formed"),
}


@pytest.mark.parametrize(("content", "media_type", "cause"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_document_that_gives_no_text_says_why(content, media_type, cause):
    with pytest.raises(MalformedInputError, match=cause):
        document_text(content, media_type)


def test_an_external_entity_is_not_fetched(tmp_path):
    (tmp_path / "other").write_text("<unclosed")  # had it been read, the fault would be that
    with pytest.raises(MalformedInputError, match="DOCTYPE"):
        document_text(with_entities(f'<!ENTITY a SYSTEM "{(tmp_path / "other").as_uri()}">', "&a;"), "text/xml")


def test_html_gives_what_is_shown_whatever_its_margins():
    page = '<?xml version="1.0" encoding="latin1"?><div style="margin-bottom:9999em">8×6</div><div>mm</div>'
    assert document_text(page + '<div style="padding:0;display:none">hidden</div>', "").strip() == "8×6\nmm"


def test_rtf_gives_text_that_can_be_stored():
    assert document_text(rb"{\rtf1 A nodule \u-10179?\u-8704?}", "").encode().decode() == "A nodule \U0001f600"
