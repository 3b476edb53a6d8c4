"""Asks `dbgkeep why` about variables from gdb's backtraces, counts how often the two agree, and follows the advice.

gdb stops once in each of some functions drawn at random. Half of the questions are about variables that it cannot
show in a calling frame, and half about those that it shows. Each is asked in three ways: with gdb's `why` command,
with a core, and with only the address.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from advice import Follower
from session import Json, in_gdb

WAYS = ("debugger", "core", "address")
# For each outcome in gdb. What a call has left in a register is a value to gdb.
STATUSES = {"value": ["available", "wrong"], "missing": ["missing"], "error": ["wrong"]}


def verdict(row: Json, way: str) -> str:
    found = row[way]
    # What has no value yet may have a location or not, so gdb cannot confirm it.
    if found["status"] == "unassigned":
        return "unassigned"
    return "agrees" if found["status"] in STATUSES[row["outcome"]] else "DIFFERS"


def report(rows: list[Json]) -> None:
    for row in rows:
        found = row["debugger"]
        question = f"{row['address_in_file']:#x} {row['name']} --inlined {row['inlined_depth']}"
        verdicts = " ".join(verdict(row, way) for way in WAYS)
        story = [found["pass"] or found["reason"], found.get("explanation"), *found.get("advice", [])]
        print(question, verdicts, found["status"], *filter(None, story), sep="\t")
    for way in WAYS:
        counts = Counter(verdict(row, way) for row in rows)
        missing = [row[way] for row in rows if row[way]["status"] == "missing"]
        print(
            f"{way}: {counts['agrees']} agree with gdb, {counts['DIFFERS']} differ,",
            f"{counts['unassigned']} are called unassigned;",
            f"{sum(bool(it['pass']) for it in missing)} of {len(missing)} missing ones get a cause",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/frames", description=__doc__)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dbgkeep", default="dbgkeep")
    parser.add_argument("--answers", type=Path, help="keeps the answers; if it exists, nothing is asked again")
    parser.add_argument("--follow", metavar="BUILD", help="follow the advice; this command builds the binary again")
    parser.add_argument("-p", dest="project", default=".")
    parser.add_argument("binary")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.answers and options.answers.exists():
        rows = json.loads(options.answers.read_text())
    else:
        rows = in_gdb(options, options.binary, {"task": "ask", "count": options.count})
        if options.answers:
            options.answers.write_text(json.dumps(rows))
    report(rows)
    if options.follow:
        Follower(options).follow(rows)


main()
