"""Times the real service over MLLP, beside python-hl7's server, which parses and acknowledges but stores nothing."""

import multiprocessing
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from radrelay.demo.receiver import mllp_receiver
from radrelay.demo.scenario import REPORT_TEXT
from radrelay.demo.service import ScratchService
from radrelay.hl7.framing import Deframer, frame

CONNECTIONS, MESSAGES_EACH, IDLE_SAMPLES = 8, 125, 21
FILLER = ["The heart, the great vessels and the visible upper abdomen are unremarkable for age."] * 23


def oru(number: int) -> bytes:
    """About 3 KB, with two nodules, for a patient of its own."""
    lines = [*REPORT_TEXT.splitlines()[:-2], *FILLER]
    segments = [
        f"MSH|^~\\&|RIS|HOSP|||20260105120000||ORU^R01|{number}|P|2.5.1",
        f"PID|1||{number}^^^HOSP^MR",
        f"OBR|1||A{number}|CT^CT chest{'|' * 21}F",
        *(f"OBX|{position}|TX|||{line}||||||F" for position, line in enumerate(lines, 1)),
    ]
    return "\r".join(segments).encode()


def send(port: int, numbers: range) -> list[float]:
    """Seconds until each ACK."""
    waits, deframer = [], Deframer(1 << 16)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        for message in map(oru, numbers):
            start = time.perf_counter()
            connection.sendall(frame(message))
            while not (acks := list(deframer.feed(connection.recv(1 << 16) or b"\x1c\r"))):
                pass
            if b"MSA|AA" not in acks[0]:
                raise SystemExit("A message was not accepted.")
            waits.append(time.perf_counter() - start)
    return waits


def acknowledgements_a_second(name: str, port: int) -> float:
    shares = [range(start, CONNECTIONS * MESSAGES_EACH, CONNECTIONS) for start in range(CONNECTIONS)]
    start = time.perf_counter()
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        waits = [wait for share in pool.map(send, [port] * CONNECTIONS, shares) for wait in share]
    rate = len(waits) / (time.perf_counter() - start)
    print(f"{name}: {rate:,.0f} ACKs a second, p99 {statistics.quantiles(waits, n=100)[-1] * 1000:.0f} ms")
    return rate


def run_peer(parent: Connection) -> None:
    with mllp_receiver() as receiver:
        parent.send(receiver.port)
        parent.recv()


def seconds_until_searchable(service: ScratchService, number: int) -> float:
    start = time.perf_counter()
    send(service.mllp_port, range(number, number + 1))
    while not service.search("Observation", {"patient.identifier": str(number)}):
        time.sleep(0.01)
    return time.perf_counter() - start


def main() -> None:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=run_peer, args=(theirs,), daemon=True).start()
    peer = acknowledgements_a_second("python-hl7", ours.recv())
    with TemporaryDirectory() as folder, ScratchService(Path(folder), {}) as service:
        idle = [seconds_until_searchable(service, 10**6 + number) for number in range(IDLE_SAMPLES)]
        start, total = time.perf_counter(), CONNECTIONS * MESSAGES_EACH
        print(f"Ratio: {acknowledgements_a_second('radrelay', service.mllp_port) / peer:.1f}")
        finished = f'radrelay_jobs{{queue="event",state="done"}} {total + IDLE_SAMPLES}.0'
        service.wait_for(lambda: finished in service.http.get(f"{service.url}/metrics").text, "the backlog", 600)
        print(f"Reports extracted and searchable: {total / (time.perf_counter() - start):.0f} a second")
        print(f"From a report to its Observations when idle: median {statistics.median(idle) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
