"""Joins model-labelled findings to the public documents that they describe, for `radrelay evaluate`.

The documents are other people's work, so `labels.jsonl` holds only their ids, values and the offsets of each quote.
"""

import argparse
import json
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, help='JSON Lines of {"id", "text"}')
    parser.add_argument("batches", type=int, nargs="+", choices=range(1, 7))
    arguments = parser.parse_args()
    with arguments.documents.open(encoding="utf-8") as documents:
        texts = {document["id"]: document["text"] for document in map(json.loads, documents)}
    with Path(__file__).with_name("labels.jsonl").open(encoding="utf-8") as labels:
        for labelled in map(json.loads, labels):
            if labelled["batch"] in arguments.batches:
                text = texts[labelled["id"]]
                findings = [finding | {"quote": text[slice(*finding["quote"])]} for finding in labelled["findings"]]
                print(json.dumps({"id": labelled["id"], "text": text, "findings": findings}))


if __name__ == "__main__":
    main()
