"""A report gives the same text and lesions however it is written."""

import base64

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from radrelay.core.mappings import Mappings
from radrelay.hl7.header import decode
from radrelay.lesions.extraction import LesionExtractor
from tests.support.messages import b64
from tests.support.reading import event_of
from tests.support.writings import cda, cda_around, html, pdf, rtf

extract = LesionExtractor(Mappings()).extract

LOBES = {"RUL": "right upper lobe", "RML": "right middle lobe", "LLL": "left lower lobe"}
SIZES = ["{} mm", "{} × 3 mm", "{}x3 mm"]
ASIDES = [
    "Heart & great vessels: normal.",
    "T1\\T2 signal is unchanged | see series 4 ^ image 12.",
    "Aorta ~31 mm; nodes <5 mm {short axis}.",
    "Dose 90 µGy ± 5%, reviewed with Dr Müller #2 @ 10:15 ($0!).",
    "The patient’s liver is “normal” – as before.",
    "BTS guidelines were applied.",
]
CHARSETS = [("", "utf-8"), ("", "cp1252"), ("", "utf-8-sig"), ("8859/1", "cp1252"), ("8859/1", "utf-8")]
CHARSETS += [("UNICODE UTF-8", "utf-8"), ("UNICODE UTF-16", "utf-16-le"), ("", "utf-16"), ("GB 18030-2000", "gb18030")]
VERSIONS = ["2.3", "2.3.1", "2.4", "2.5", "2.5.1", "2.6", "2.7", "2.7.1", "2.8", "2.8.2"]


class Writer:
    def __init__(self, delimiters):
        self.field, self.component, self.repeat, self.mark = delimiters[:4]
        self.delimiters = delimiters
        names = {delimiter: self.sequence(name) for delimiter, name in zip(delimiters, "FSRETP", strict=False)}
        self._escapes = str.maketrans(names | {"\n": self.sequence("X0D0A")})

    def sequence(self, name):
        return self.mark + name + self.mark

    def escape(self, text):
        return text.translate(self._escapes)

    def data(self, subtype, data, encoding="Base64"):
        return "ED", self.component.join(["", "application", subtype, encoding, data])

    def message(self, kind, version, charset, values):
        kind = kind.replace("^", self.component)
        msh = ["MSH", self.delimiters[1:], "RIS", "HOSP", "", "", "20260105", "", kind, "1", "P", version]
        segments = [[*msh, *[""] * 5, charset], ["PID", "1", "", "100"], ["OBR", "1", "", "A1", "CT chest"]]
        segments += [["TXA", "1", "DI", *[""] * 14, "AU"]] if kind.startswith("MDM") else []
        segments += [["OBX", "1", type_, "REPORT", "", value, *[""] * 5, "F"] for type_, value in values]
        return list(map(self.field.join, segments))


def cut(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def mime(document):
    headers = 'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    part = "Content-Type: application/x-hl7-cda-level-two+xml\nContent-Transfer-Encoding: base64\n\n"
    return f"{headers}{part}{base64.encodebytes(document.encode()).decode()}\n--b--\n"


WRITINGS = {
    "an OBX a line": lambda w, lines: [("TX", w.escape(line)) for line in lines],
    "repeats": lambda w, lines: [("TX", w.repeat.join(map(w.escape, lines)))],
    "formatted text": lambda w, lines: [("FT", w.sequence(".br").join(map(w.escape, lines)))],
    "hexadecimal breaks": lambda w, lines: [("ST", w.escape("\n".join(lines)))],
    "base64 text": lambda w, lines: [w.data("plain", b64("\r\n".join(lines)))],
    "base64 text in pieces": lambda w, lines: [w.data("plain", piece) for piece in cut(b64("\n".join(lines)), 30)],
    "hexadecimal text": lambda w, lines: [w.data("plain", "\n".join(lines).encode("utf-16").hex(), "Hex")],
    "HTML": lambda w, lines: [w.data("html", b64(html(lines)))],
    "HTML unencoded": lambda w, lines: [w.data("HTML", w.escape(html(lines)), "A")],
    "HTML as text": lambda w, lines: [("TX", w.escape(line)) for line in html(lines).splitlines()],
    "RTF": lambda w, lines: [w.data("rtf", b64(rtf(lines)))],
    "RTF as text": lambda w, lines: [("FT", w.escape(rtf(lines)))],
    "PDF": lambda w, lines: [w.data("PDF", b64(pdf(lines)))],
    "PDF in wrapped base64": lambda w, lines: [w.data("Octet-stream", "\n".join(cut(b64(pdf(lines)), 76)))],
    "PDF in pieces": lambda w, lines: [w.data("pdf", piece) for piece in cut(b64(pdf(lines)), 333)],
    "PDF in padded pieces": lambda w, lines: [w.data("pdf", b64(piece)) for piece in cut(pdf(lines), 200)],
    "text and PDF": lambda w, lines: [("TX", w.escape("\n".join(lines))), w.data("pdf", b64(pdf(lines)))],
    "CDA": lambda w, lines: [w.data("xml", b64(cda(lines)))],
    "CDA unencoded": lambda w, lines: [
        w.data("XML", w.escape('<?xml version="1.0" encoding="ISO-8859-1"?>' + cda(lines)), "A")
    ],
    "CDA in MIME": lambda w, lines: [w.data("x-hl7-cda-level-one", w.escape(mime(cda(lines))), "A")],
    "CDA around a PDF": lambda w, lines: [
        w.data("xml", b64(cda_around(f'<nonXMLBody><text representation="B64">{b64(pdf(lines))}</text></nonXMLBody>')))
    ],
}


@st.composite
def reports(draw):
    nodules = draw(st.dictionaries(st.sampled_from(list(LOBES)), st.integers(4, 25), min_size=1))
    sentences = [
        f"A {draw(st.sampled_from(SIZES)).format(size)} solid nodule is in the {LOBES[lobe]}."
        for lobe, size in nodules.items()
    ]
    sentences += draw(st.lists(st.sampled_from(ASIDES), unique=True))
    return ["FINDINGS:", *draw(st.permutations(sentences)), "IMPRESSION:", "No effusion."], nodules


@pytest.mark.parametrize("writing", WRITINGS.values(), ids=WRITINGS)
@settings(max_examples=15, phases=[Phase.generate])  # shrinking a failure would take minutes
@given(
    report=reports(),
    delimiters=st.sampled_from(["|^~\\&", "|^~\\&#", "#!@$%", "!|\\~^", "|~^\\&", "*:~\\&"]),
    line_end=st.sampled_from(["\r", "\n", "\r\n"]),
    charset=st.sampled_from(CHARSETS),
    version=st.sampled_from(VERSIONS),
    kind=st.sampled_from(["ORU^R01", "MDM^T02"]),
)
def test_the_same_text_and_lesions(writing, report, delimiters, line_end, charset, version, kind):
    (lines, nodules), writer = report, Writer(delimiters)
    segments = writer.message(kind, version, charset[0], writing(writer, lines))
    event = event_of(decode(line_end.join(segments).encode(charset[1])))
    assert (event.text, event.unreadable, event.status) == ("\n".join(lines), None, "final")
    assert (event.patient.ids[0].value, event.exam.accession) == ("100", "A1")
    assert {lesion.lobe.value: lesion.size_mm.value for lesion in extract(event.text).lesions} == nodules
