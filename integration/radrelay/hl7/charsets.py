"""The character sets that MSH-18 names: those of HL7 table 0211, and the usual names that senders write instead."""

import codecs
import re

# ASCII and 8859/1 are left out. Senders that declare them send Windows-1252, or UTF-8 after an engine.
_CODECS = {
    **{f"8859{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 13, 15)},
    **{f"{prefix}{page}": f"cp{page}" for prefix in ("WINDOWS", "CP") for page in (1250, 1251, *range(1253, 1259))},
    **dict.fromkeys(("UNICODEUTF8", "UTF8", "IR192"), "utf-8-sig"),
    **dict.fromkeys(("GB180302000", "GB18030", "GBK"), "gb18030"),
    **dict.fromkeys(("IR87", "IR159", "2022JP"), "iso2022-jp-ext"),
    **dict.fromkeys(("IR14", "SHIFTJIS"), "cp932"),
    "BIG5": "big5",
    "KSX1001": "euc-kr",
}
_WIDE_OPENINGS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    **{
        name.encode(codec): codec
        for name in ("MSH", "FHS", "BHS")
        for codec in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
    },
}
_WIDE_OPENING = re.compile(b"|".join(map(re.escape, _WIDE_OPENINGS)))


def codec_named(name: str) -> str | None:
    return _CODECS.get(re.sub(r"^ISO|[\W_]", "", name.upper()))


def wide_codec(head: bytes) -> str | None:
    """UTF-16 or UTF-32, in which MSH-18 cannot be found until the message is decoded."""
    opening = _WIDE_OPENING.match(head)
    return _WIDE_OPENINGS[opening[0]] if opening else None
