from hypothesis import given
from hypothesis import strategies as st

from radrelay.hl7.framing import Deframer, frame

BODIES = st.binary(max_size=60).map(lambda tail: b"MSH|^~\\&|" + tail.replace(b"\x1c\r", b"").replace(b"\x1c", b""))


@given(st.lists(BODIES, max_size=5), st.integers(1, 40))
def test_reads_may_split_and_join_frames(messages, read_size):
    stream, deframer = b"".join(map(frame, messages)), Deframer(1000)
    reads = (stream[start : start + read_size] for start in range(0, len(stream), read_size))
    assert [message for data in reads for message in deframer.feed(data)] == messages


def test_an_abandoned_frame_does_not_spoil_the_next():
    assert list(Deframer(100).feed(b"\r\n\x0bMSH|half" + frame(b"MSH|whole"))) == [b"MSH|whole"]


def test_an_oversized_frame_is_cut_but_still_over_the_limit_and_the_next_is_whole():
    deframer = Deframer(2000)
    reads = [b"\x0bMSH|big", *[b"x" * 5000] * 200, b"\x1c", b"\r" + frame(b"MSH|next")]
    big, following = (message for data in reads for message in deframer.feed(data))
    assert big.startswith(b"MSH|big")
    assert 2000 < len(big) < 10_000
    assert following == b"MSH|next"
