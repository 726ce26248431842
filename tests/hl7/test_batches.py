import json
import os
import threading
import tracemalloc
from concurrent.futures import Future

import hl7
import pytest

from radrelay.core.errors import MalformedInputError
from radrelay.intake.files import FileReader, file_names
from radrelay.intake.receiver import MAX_BATCH_MESSAGES, Receiver
from radrelay.settings import Settings
from tests.support.messages import b64, oru, segment

FHS, BHS = "FHS|^~\\&|RIS|HOSP|RADRELAY||20260105||||FILE7\r", "BHS|^~\\&|RIS|HOSP|RADRELAY||20260105||||BATCH7\r"
TEXTS = ["An 8×6 mm nodule.\nBTS guidelines apply.", "Узел 4 мм.", "Clear lungs."]
ONE, TWO, THREE = (
    oru(text, accession=f"A{n}", control=f"C{n}", extra=f"||||||{charset}")
    for n, (text, charset) in enumerate(zip(TEXTS, ["8859/1", "8859/5", ""], strict=True), 1)
)
MIXED = [ONE.encode("latin-1"), TWO.encode("iso8859-5"), THREE.encode()]
WRAPPED = (FHS + BHS).encode() + b"".join(MIXED) + b"BTS|3\rFTS|1\r"
LAYOUTS = {
    "file and batch": WRAPPED,
    "LF": WRAPPED.replace(b"\r", b"\n"),
    "CRLF and blank lines": WRAPPED.replace(b"\r", b"\r\n\r\n"),
    "bare trailers and a Ctrl-Z": BHS.encode() + b"".join(MIXED) + b"BTS\x1a",
    "a header with no fields": b"BHS|^~\\&\r" + b"".join(MIXED),
    "no trailers": FHS.encode() + b"".join(MIXED),
    "joined": b"".join(MIXED),
    "joined without line ends": b"".join(message.rstrip() for message in MIXED),
    "each with a byte-order mark": b"".join(text.rstrip().encode("utf-8-sig") for text in (ONE, TWO, THREE)),
    "captured frames": b"".join(b"\x0b" + message + b"\x1c\r" for message in MIXED),
    "under a title": b"Export of 5 January\n\n" + b"".join(MIXED),
    **{codec: (BHS + ONE + TWO + THREE + "BTS|3").encode(codec) for codec in ("utf-16", "utf-16-be", "utf-32")},
}
SETTINGS = Settings(max_message_bytes=1 << 20)
READER = FileReader(SETTINGS)


class Inbox:
    """Keeps what it is given, or fails to from the nth message on."""

    def __init__(self, fails_from=None):
        self.rows, self._fails_from = [], fails_from

    def append(self, format_, body, rejection=None):
        self.rows.append((body, rejection))
        stored = Future()
        failed = self._fails_from and len(self.rows) >= self._fails_from
        stored.set_exception(OSError("disk full")) if failed else stored.set_result(None)
        return stored


def receive(raw, inbox=None):
    inbox = inbox or Inbox()
    return Receiver(inbox, SETTINGS).receive_hl7(raw).result(), inbox.rows


def answers(ack):
    return [tuple(line.split("|")[1:3]) for line in ack.content.decode().split("\r") if line.startswith("MSA")]


def texts(items):
    return [str(item) if isinstance(item, MalformedInputError) else item[0].text for item in items]


@pytest.mark.parametrize("raw", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_reports_from_a_file_and_from_a_sender(raw):
    assert texts(READER.content("batch", raw)) == TEXTS
    ack, rows = receive(raw)
    assert answers(ack) == [("AA", "C1"), ("AA", "C2"), ("AA", "C3")]
    assert [text for body, _ in rows for text in texts(READER.content("row", body))] == TEXTS


def test_a_message_in_a_batch_is_stored_as_it_would_be_alone():
    assert receive(WRAPPED)[1] == [(message, None) for message in MIXED]


def test_the_answer_is_a_batch_that_names_the_senders():
    raw = FHS + BHS + THREE + oru(patient="", control="BAD") + "BTS|2\r" + BHS + "BTS|0\rFTS|2\r"
    ack, rows = receive(raw.encode())
    answer = hl7.parse_file(ack.content.decode())
    assert [str(answer.header[n]) for n in (3, 5, 12)] == ["RADRELAY", "RIS", "FILE7"]
    assert [(str(batch.header[12]), str(batch.trailer[1])) for batch in answer] == [("BATCH7", "2"), ("BATCH7", "0")]
    assert str(answer.trailer[1]) == "2"
    assert answers(ack) == [("AA", "C3"), ("AR", "BAD")]
    assert [bool(rejection) for _, rejection in rows] == [False, True]


def test_each_message_of_a_batch_says_whether_it_wants_an_ack():
    quiet = oru(control="Q", extra="|||ER|NE")
    ack, _ = receive((BHS + quiet + oru(control="E", extra="|||AL|NE")).encode())
    assert (answers(ack), ack.content.endswith(b"BTS|1\r")) == ([("CA", "E")], True)
    assert not receive((quiet + quiet).encode())[0].wanted


def test_a_batch_that_is_short_of_its_count_says_so_and_loses_nothing():
    raw = (BHS + THREE + "BTS|2\r").encode()
    ack, rows = receive(raw)
    assert answers(ack) == [("AA", "C3"), ("AR", "BATCH7")]
    cause = "BTS-1 counts 2 messages, but the batch holds 1."
    assert rows == [(THREE.encode(), None), (raw, cause)]
    assert texts(READER.content("batch", raw)) == [TEXTS[2], cause]


def test_a_batch_that_is_only_partly_stored_gets_no_answer():
    with pytest.raises(OSError, match="disk full"):
        receive(WRAPPED, Inbox(fails_from=3))


def test_a_batch_past_the_limit_is_refused_whole():
    ack, rows = receive(b"MSH|^~\\&|\r" * (MAX_BATCH_MESSAGES + 1))
    assert (answers(ack), len(rows)) == ([("AR", "")], 1)
    assert f"{MAX_BATCH_MESSAGES} messages".encode() in ack.content


def test_a_fault_in_one_message_of_a_file_spares_the_rest():
    headless = THREE.split("\r", 1)[1]
    raw = (BHS + headless + oru("x" * (2 << 20)) + oru(patient="") + THREE).encode()
    lost, large, nameless, sound = texts(READER.content("batch", raw))
    assert ("MSH segment" in lost, "max_message_bytes" in large, "PID-3" in nameless) == (True, True, True)
    assert sound == TEXTS[2]


@pytest.mark.parametrize(
    ("raw", "cause"), [(b"", "No HL7 v2 message"), (THREE.encode("utf-16")[:-1], "UTF-16, but is cut short")]
)
def test_a_file_that_gives_no_message_is_an_error(tmp_path, raw, cause):
    (tmp_path / "a.hl7").write_bytes(raw)
    assert cause in texts(READER.items(str(tmp_path / "a.hl7")))[-1]


PADDED = oru(obx=[segment("OBX", f2="ED", f5="^text^plain^Base64^" + b64("Clear lungs." + " " * 30_000), f11="F")])


@pytest.mark.parametrize("record", [PADDED, json.dumps({"text": "x" * 40_000}) + "\n"], ids=["HL7", "JSON Lines"])
def test_a_large_file_is_read_in_flat_memory(tmp_path, record):
    path, counts = tmp_path / "archive", []
    path.write_text(record * 250, newline="")
    tracemalloc.start()
    try:
        read = sum(not isinstance(item, MalformedInputError) for item in READER.items(str(path), counts.append))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (read, sum(counts)) == (250, path.stat().st_size)
    assert peak < path.stat().st_size / 5


def test_a_pipe_reads_as_a_file_does(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[WRAPPED], daemon=True).start()
    assert texts(READER.items(str(pipe))) == TEXTS


def test_a_folder_gives_its_files_in_order(tmp_path):
    for name in ("b.hl7", "a/2.hl7", "a/1.hl7", ".git/config"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a" / "circle").symlink_to(tmp_path)
    names = [name.removeprefix(f"{tmp_path}/") for name in file_names([str(tmp_path), "missing"])]
    assert names == ["a/1.hl7", "a/2.hl7", "b.hl7", "missing"]
