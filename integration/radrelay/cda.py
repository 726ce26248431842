"""The part of a CDA document that a person reads and signs (CDA R2, sections 4.3.1 and 4.3.5)."""

from dataclasses import dataclass
from typing import Any

from lxml import etree  # type: ignore[import-untyped]

from radrelay.core.errors import MalformedInputError

_HTML_TAGS = {
    **dict.fromkeys(("title", "text", "paragraph", "item", "caption"), "div"),
    **{name: name for name in ("br", "table", "thead", "tbody", "tfoot", "tr", "th", "td")},
}


@dataclass(frozen=True, slots=True)
class Body:
    content: str
    media_type: str
    is_base64: bool = False


def cda_body(document: bytes | str) -> Body:
    """The sections' narrative as HTML, without the header or the coded entries; or the file that the document wraps."""
    root = _parse(document)
    if etree.QName(root).localname != "ClinicalDocument":
        raise MalformedInputError("it is XML, but not a CDA document")
    if (wrapped := root.find("{*}component/{*}nonXMLBody/{*}text")) is not None:
        media_type, is_base64 = wrapped.get("mediaType", "text/plain"), wrapped.get("representation") == "B64"
        if wrapped.get("compression"):
            raise MalformedInputError("it is a CDA document whose body is compressed")
        return Body("".join(wrapped.xpath("text()")), media_type, is_base64)
    blocks = [block for section in root.iter("{*}section") for block in section.iterchildren("{*}title", "{*}text")]
    return Body("".join(map(_html, blocks)), "text/html")


def _parse(document: bytes | str) -> Any:
    encoding = "utf-8" if isinstance(document, str) else None  # whatever its declaration says of the bytes it once was
    parser = etree.XMLParser(encoding=encoding, resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring((document.encode() if isinstance(document, str) else document).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise MalformedInputError(f"it is not well-formed XML (line {error.lineno})") from None  # which quotes the text
    if root.getroottree().docinfo.doctype:
        raise MalformedInputError("it is XML with a DOCTYPE, whose entities we do not expand")
    return root


def _html(block: Any) -> str:
    for element in list(block.iter()):
        if element.get("revised") == "delete":
            element.clear(keep_tail=True)
        element.tag = _HTML_TAGS.get(etree.QName(element).localname, "span")
        element.attrib.clear()
    return str(etree.tostring(block, encoding="unicode", method="html", with_tail=False))
