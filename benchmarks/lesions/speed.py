"""CPU time of the deterministic extractor on one core: typical reports, then one long report at two sizes."""

import argparse
import json
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from radrelay.core.mappings import Mappings
from radrelay.lesions.extraction import LesionExtractor

ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help='JSON Lines of {"text"}')
    with parser.parse_args().documents.open(encoding="utf-8") as documents:
        texts = [json.loads(line)["text"] for line in documents]
    extractor = LesionExtractor(Mappings())

    def seconds(reports: Sequence[str]) -> float:
        start = time.process_time()
        for report in reports:
            extractor.extract(report)
        return time.process_time() - start

    def best(reports: Sequence[str]) -> float:
        return min(seconds(reports) for _ in range(ROUNDS))

    mean_length = sum(map(len, texts)) / len(texts)
    print(f"{len(texts) / best(texts):,.0f} reports a second, of {mean_length:,.0f} characters on average")
    piece = "".join(islice(cycle("\n\n".join(texts)), 100_000))
    short, long = best([piece]), best([piece * 10])
    print(f"100 KB in {short:.2f} s, 1 MB in {long:.2f} s: {long / short:.1f} times as long")


if __name__ == "__main__":
    main()
