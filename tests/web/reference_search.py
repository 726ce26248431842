"""Random Observations, random searches, and what a plain filter says that they should find."""

import operator
import random
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

from tests.web.harness import LONG_AXIS, MASS, NODULE, SHORT_AXIS, concept, measured, observation

ZONE = ZoneInfo("America/New_York")
# Around a new year and the start of summer time, at each precision.
DATES = [
    *("2025", "2026", "2025-12", "2026-01", "2026-03", "2025-12-31", "2026-01-01", "2026-03-08", "2026-03-09"),
    *("2025-12-31T23:59:59-05:00", "2026-01-01T00:00:00Z", "2026-01-01T05:00:00Z", "2026-01-01T10:30:00+05:30"),
    *("2026-03-08T04:59:59Z", "2026-03-09T03:59:59Z", "2026-03-09T04:00:00Z"),
]
SIZES = ["4", "5.5", "7.5", "7.9", "8", "8.0", "8.5", "12", "30"]
PREFIXES = ["", "eq", "ne", "gt", "lt", "ge", "le", "sa", "eb"]


def observations(count):
    pick = random.Random(5)
    return [
        observation(
            f"o{pick.random():.8f}",
            pick.randrange(4),
            pick.choice([NODULE, NODULE, MASS]),
            pick.choice([*DATES, None]),
            test=pick.random() < 0.1,
            status=pick.choice(["preliminary"] * 4 + ["final", "entered-in-error"]),
            bodySite=concept(pick.choice(["rul", "lll"])),
            component=[
                measured(code, float(pick.choice(SIZES))) for code in (LONG_AXIS, SHORT_AXIS) if pick.random() < 0.8
            ],
        )
        for _ in range(count)
    ]


def check_random_searches(api, stored, count):
    pick, found = random.Random(6), 0
    for _ in range(count):
        criteria = [_criterion(pick) for _ in range(pick.randrange(4))]
        query = [(name, ",".join(text for text, _ in options)) for name, options in criteria]
        named = {text for name, options in criteria if ":not" not in name for text, _ in options}
        expected = [
            item
            for item in stored
            if all(any(test(item) for _, test in options) != (":not" in name) for name, options in criteria)
            and (item["status"] != "entered-in-error" or "entered-in-error" in named)
            and (not item["meta"]["security"] or "HTEST" in named)
        ]
        sort = pick.choice([None, "date", "-date", "-_id", "-date,_id", "_lastUpdated"])
        query += [("_count", pick.choice([7, 100])), ("_total", "accurate"), *([("_sort", sort)] if sort else [])]
        pages = list(api.pages("Observation", query))
        answer = [entry["resource"] for page in pages for entry in page.get("entry", [])]
        assert sorted(item["id"] for item in answer) == sorted(item["id"] for item in expected), query
        assert {page["total"] for page in pages} == {len(expected)}, query
        _check_order(answer, sort)
        found += bool(expected)
    assert found > count / 2


def _check_order(answer, sort):
    if sort == "-_id":
        assert [item["id"] for item in answer] == sorted((item["id"] for item in answer), reverse=True)
    elif sort and "date" in sort.replace("_lastUpdated", ""):
        # A date with no time sorts as if it were in UTC.
        starts = [
            _range(item["effectiveDateTime"], ZoneInfo("UTC"))[0] if "effectiveDateTime" in item else float("-inf")
            for item in answer
        ]
        assert starts == sorted(starts, reverse=sort.startswith("-"))
        if sort.endswith("_id"):
            keys = [(-start, item["id"]) for start, item in zip(starts, answer, strict=True)]
            assert keys == sorted(keys)


def _criterion(pick):
    """A parameter, and its alternatives as text and as a test."""

    def token(choices, value_of):
        wanted = pick.choice(choices)
        return wanted, lambda item: value_of(item) == wanted

    def code(item, key="code"):
        return item[key]["coding"][0]["code"]

    makers = {
        "patient.identifier": lambda: token(["0", "1", "2", "9"], lambda item: item["subject"]["identifier"]["value"]),
        "patient": lambda: token(["Patient/p0", "Patient/p3"], lambda item: item["subject"]["reference"]),
        "code": lambda: token([NODULE, MASS], code),
        "code:not": lambda: token([NODULE, MASS, "x"], code),
        "body-site": lambda: token(["rul", "lll"], lambda item: code(item, "bodySite")),
        "status": lambda: token(["preliminary", "final", "entered-in-error"], operator.itemgetter("status")),
        "_security": lambda: token(["HTEST"], lambda item: item["meta"]["security"] and "HTEST"),
        "date": lambda: _date(pick.choice(PREFIXES), pick.choice([*DATES, "2026-03-08T23:59:59"])),
        "component-code-value-quantity": lambda: _size(pick),
    }
    name = pick.choice([*makers, *["date", "component-code-value-quantity"] * 4])
    return name, [makers[name]() for _ in range(pick.choice([1, 1, 2]))]


def _range(text, zone=ZONE):
    start = datetime.fromisoformat(text + "-01-01"[max(len(text) - 4, 0) :] if len(text) < 10 else text)
    end = {
        4: start.replace(year=start.year + 1),
        7: (start + timedelta(days=31)).replace(day=1),
        10: start + timedelta(days=1),
    }.get(len(text), start + timedelta(seconds=1))
    return [(moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp() for moment in (start, end)]


def _date(prefix, text):
    start, end = _range(text)

    def test(item):
        if "effectiveDateTime" not in item:
            return False
        low, high = _range(item["effectiveDateTime"])
        within, above, below = start <= low and high <= end, high > end, low < start
        verdicts = {"ne": not within, "gt": above, "lt": below, "ge": above or within, "le": below or within}
        return (verdicts | {"sa": low >= end, "eb": high <= start}).get(prefix, within)

    return prefix + text, test


def _size(pick):
    code, prefix, size = pick.choice([LONG_AXIS, SHORT_AXIS]), pick.choice(PREFIXES), Decimal(pick.choice(SIZES))
    written = pick.choice([f"{size}", f"{size}||mm", f"{size.scaleb(-1)}|http://unitsofmeasure.org|cm"])
    half = Decimal("0.05" if "." in str(size) else "0.5")

    def holds(value):
        equal = size - half <= value < size + half
        verdicts = {"ne": not equal, "gt": value > size, "lt": value < size, "ge": value >= size, "le": value <= size}
        return (verdicts | {"sa": value > size, "eb": value < size}).get(prefix, equal)

    def test(item):
        own = (part for part in item["component"] if part["code"] == concept(code))
        return any(holds(Decimal(str(part["valueQuantity"]["value"]))) for part in own)

    return f"{code}${prefix}{written}", test
