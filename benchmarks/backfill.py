"""Times `radrelay import` beside the live path, on the same reports. The argument is how many to import."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.service import oru, send
from radrelay.demo.service import ScratchService

LIVE_REPORTS = 1000


def distinct_oru(number: int) -> bytes:
    """An import reads a text once however many reports have it, which would flatter it here."""
    return oru(number) + f"\rOBX|99|TX|||Dictation {number}.||||||F\r".encode()


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_import(folder: Path, count: int) -> None:
    archive = folder / "archive.hl7"
    with archive.open("wb") as file:
        file.writelines(map(distinct_oru, range(count)))
    environment = ScratchService(folder, {}).environment
    start = time.perf_counter()
    command = [sys.executable, "-m", "radrelay", "import", str(archive)]
    with subprocess.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The import failed.")
    rate, cpu = count / (time.perf_counter() - start), (usage.ru_utime + usage.ru_stime) / count
    print(f"Import of {count:,}: {rate:.0f} a second, {cpu * 1000:.1f} ms of CPU each, {usage.ru_maxrss >> 10} MB")


def run_live(folder: Path, count: int) -> tuple[float, float]:
    """Seconds until all are done, and the CPU seconds of the service's whole life."""
    before = children_cpu_seconds()
    with ScratchService(folder, {}) as service:
        start = time.perf_counter()
        send(service.mllp_port, range(count))
        finished = f'radrelay_jobs{{queue="event",state="done"}} {count}.0'
        while finished not in service.http.get(f"{service.url}/metrics").text:
            time.sleep(0.25)
        seconds = time.perf_counter() - start
    return seconds, children_cpu_seconds() - before


def main() -> None:
    with TemporaryDirectory() as folder:
        time_import(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10_000)
    with TemporaryDirectory() as idle, TemporaryDirectory() as busy:
        (_, start_up), (seconds, cpu) = run_live(Path(idle), 0), run_live(Path(busy), LIVE_REPORTS)
    print(f"Live: {LIVE_REPORTS / seconds:.0f} a second, {(cpu - start_up) / LIVE_REPORTS * 1000:.1f} ms of CPU each")


if __name__ == "__main__":
    main()
