"""One report's lines, in each of the document formats that a sender may attach."""

import io
from html import escape

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def html(lines):
    body = "<br>\n".join(map(escape, lines))
    return f"<html><head><title>Report</title><style>p {{ margin: 0 }}</style></head><body>{body}</body></html>"


def rtf(lines):
    def spelled(character):
        return (
            character if character.isascii() and character not in "\\{}" else f"\\'{character.encode('cp1252').hex()}"
        )

    body = "\\par\n".join("".join(map(spelled, line)) for line in lines)
    return f"{{\\rtf1\\ansi\\ansicpg1252{{\\fonttbl{{\\f0 Arial;}}}}\\f0 {body}}}"


def pdf(*pages):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    fonts = DictionaryObject(
        {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    for lines in pages:
        page, content = writer.add_blank_page(612, 792), StreamObject()
        shown = " T* ".join(f"<{line.encode('cp1252').hex()}> Tj" for line in lines)
        content.set_data(f"BT /F 9 Tf 12 TL 40 750 Td {shown} ET".encode())
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        page.replace_contents(content)
    writer.write(written := io.BytesIO())
    return written.getvalue()


def cda_around(body, prologue=""):
    header = "<title>Imaging</title><recordTarget><patientRole><addr>1 Lung Lane</addr></patientRole></recordTarget>"
    return (
        f'{prologue}<ClinicalDocument xmlns="urn:hl7-org:v3">{header}<component>{body}</component></ClinicalDocument>'
    )


def cda_sections(*sections, prologue=""):
    components = "".join(f"<component><section>{section}</section></component>" for section in sections)
    return cda_around(f"<structuredBody>{components}</structuredBody>", prologue)


def cda(lines):
    narrative = "".join(f"\n  <paragraph>{escape(line)}</paragraph>" for line in lines[1:])
    entry = "<entry><observation><text>A 9 mm nodule in the left upper lobe.</text></observation></entry>"
    return cda_sections(f"<title>{escape(lines[0])}</title><text>{narrative}</text>{entry}")
