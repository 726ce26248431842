"""Reads many files at once, which is what lets a GPU take them in batches."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from radrelay.core.readings import Reading
from radrelay.imaging.reader import ImageReader

_GPU_THREADS = 32
_MOST_CPU_THREADS = 4


def read_files(reader: ImageReader, paths: Iterable[Path], *, heat_maps: bool) -> Iterator[Reading]:
    """In the order of the paths, and only a little ahead of the caller."""
    threads = _GPU_THREADS if reader.lineup.device == "cuda" else min(os.cpu_count() or 1, _MOST_CPU_THREADS)
    ahead: deque[Future[Reading]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for path in paths:
            ahead.append(pool.submit(reader.read_file, path, heat_maps=heat_maps))
            if len(ahead) > 2 * threads:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
    finally:
        pool.shutdown(cancel_futures=True)
