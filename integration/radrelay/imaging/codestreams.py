"""Reads what a JPEG, JPEG-LS or JPEG 2000 stream says of itself, and whether it is all there.

A decoder allocates whatever size a stream claims, and paints what is missing grey or black without failing.
A damaged stream raises whatever its parsing runs into, so call these within `decoders.decoding`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from struct import unpack_from
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radrelay.core.errors import MalformedInputError

MAX_TILES = 4096
MAX_CODE_BLOCKS = 500_000

_TOO_FINE = "the JPEG 2000 data is split into too many tiles or blocks"
_END = b"\xff\xd9"
_START_OF_SCAN = b"\xff\xda"
_START_OF_TILE = b"\xff\x90"
_START_OF_DATA = b"\xff\x93"
_J2K_START = b"\xff\x4f\xff\x51"
_SEGMENT = re.compile(rb"\xff+([^\xff])")
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_LOSSY_FRAMES = b"\xc0\xc1\xc2"
_LOSSLESS_FRAMES = b"\xc3\xf7"
_FILLER = bytes(range(1, 255))


@dataclass(frozen=True, slots=True)
class Codestream:
    data: bytes
    """With no wrapper or padding."""
    rows: int
    columns: int
    samples: int
    precision: int
    signed: bool = False
    colours: str | None = None
    """What a decoder gives, RGB or YBR_FULL, where the stream settles it."""
    levels: int = 0
    """How many times a decoder can halve the size."""


def read_jpeg(data: bytes) -> Codestream:
    """JPEG (ITU-T T.81 B.2) or JPEG-LS (T.87 C.2)."""
    data = _to_end_marker(data)
    segments: dict[int, bytes] = {}
    position = 2
    while (found := _SEGMENT.match(data, position)) and found[0][-2:] != _START_OF_SCAN:
        (length,) = unpack_from(">H", data, found.end())
        position = found.end() + length
        segments.setdefault(found[1][0], data[found.end() + 2 : position])
    (kind,) = (marker for marker in segments if marker in _LOSSY_FRAMES + _LOSSLESS_FRAMES)
    precision, rows, columns, samples = unpack_from(">BHHB", segments[kind])
    # libjpeg fills the gap that a lost restart interval leaves. The markers count from 0 to 7 over and over.
    restarts = b"".join(_RESTART.findall(data, data.rfind(_START_OF_SCAN))) if 0xDD in segments else b""
    if any(marker % 8 != index % 8 for index, marker in enumerate(restarts)):
        raise ValueError("a restart interval is missing")
    colours = _jpeg_colours(segments, component_ids=segments[kind][6::3]) if kind in _LOSSY_FRAMES else None
    return Codestream(data, rows, columns, samples, precision, colours=colours)


def decode_whole_jpeg(data: bytes, decode: Callable[[bytes], NDArray[Any]], mid_grey: int) -> NDArray[Any]:
    """Where a scan stops short of the last pixel, libjpeg paints the rest mid-grey and only warns.

    Such a scan, unlike a whole one that happens to end in grey, goes on to read what is put after it.
    """
    pixels = decode(data)
    # `decode` may have turned the picture.
    ends_grey = mid_grey in pixels[np.ix_((0, -1), (0, -1))]
    if ends_grey and not np.array_equal(pixels, decode(data[: data.rindex(_END)] + _FILLER + _END)):
        raise ValueError("the scan ends early")
    return pixels


def read_jpeg_2000(data: bytes) -> Codestream:
    """JPEG 2000 (ITU-T T.800 A.4 to A.6) or HTJ2K. PS3.5 forbids a JP2 wrapper, but some archives keep one."""
    data = _to_end_marker(data[data.index(_J2K_START) :])
    right, bottom, left, top, tile_width, tile_height, tile_left, tile_top, samples, depth = unpack_from(
        ">8IHB", data, 8
    )
    tile_count = ceil((right - tile_left) / (tile_width or 1)) * ceil((bottom - tile_top) / (tile_height or 1))
    if tile_count > MAX_TILES:
        raise MalformedInputError(_TOO_FINE)
    styles: list[bytes] = []
    position = _read_header(data, 2, _START_OF_TILE, styles)
    transformed, levels = unpack_from(">BB", styles[0], 4)
    if _whole_tiles(data, position, styles) != set(range(tile_count)):
        raise ValueError("a tile is missing")
    if (right - left) * (bottom - top) * samples * max(map(_blocks_a_pixel, set(styles))) > MAX_CODE_BLOCKS:
        raise MalformedInputError(_TOO_FINE)
    return Codestream(
        data,
        rows=bottom - top,
        columns=right - left,
        samples=samples,
        precision=(depth & 0x7F) + 1,
        signed=depth > 0x7F,
        colours="RGB" if transformed else None,
        levels=0 if left or top else levels,
    )


def _to_end_marker(data: bytes) -> bytes:
    """Equipment pads a stream with all sorts of bytes. Coded data cannot hold this marker."""
    return data[: data.rindex(_END) + len(_END)]


def _jpeg_colours(segments: dict[int, bytes], component_ids: bytes) -> str | None:
    if component_ids.upper() == b"RGB":
        return "RGB"
    if segments.get(0xE0, b"").startswith(b"JFIF"):
        return "YBR_FULL"
    if (adobe := segments.get(0xEE, b"")).startswith(b"Adobe"):
        return "RGB" if adobe[11:12] == b"\0" else "YBR_FULL"
    return None


def _read_header(data: bytes, position: int, last_marker: bytes, styles: list[bytes]) -> int:
    """Adds each coding style to `styles`, laid out as in a COD segment, and returns where the header ends."""
    while not data.startswith(last_marker, position):
        marker, length = unpack_from(">HH", data, position)
        body = data[position + 4 : position + 2 + length]
        if marker == 0xFF52:
            styles.insert(0, body)
        elif marker == 0xFF53:
            styles.append(body[1:2] + bytes(4) + body[2:])
        position += 2 + length
    return position


def _blocks_a_pixel(style: bytes) -> float:
    """OpenJPEG takes hundreds of bytes for each code block, however small, and a precinct caps a block's size."""
    width, height = unpack_from(">BB", style, 6)
    precincts = style[:9:-1] or b"\xff"
    return max(
        0.5 ** (2 * level + min(width + 2, sizes % 16 - 1) + min(height + 2, sizes // 16 - 1))
        for level, sizes in enumerate(precincts)
    )


def _whole_tiles(data: bytes, position: int, styles: list[bytes]) -> set[int]:
    """The tiles that have as many parts as they declare, each as long as it declares."""
    found: dict[int, int] = {}
    declared: dict[int, int] = {}
    while not data.startswith(_END, position):
        marker, _, tile, length, _, parts = unpack_from(">2sHHIBB", data, position)
        if marker != _START_OF_TILE:
            raise ValueError("a tile is not as long as it declares")
        # A part may be empty, and then has no marker for the start of its data.
        if length != 12:
            _read_header(data, position, _START_OF_DATA, styles)
        found[tile] = found.get(tile, 0) + 1
        declared[tile] = max(declared.get(tile, 0), parts)
        # The last part may give no length.
        position = position + length if length else len(data) - len(_END)
    return {tile for tile, count in found.items() if count >= declared[tile]}
