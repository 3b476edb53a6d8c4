"""Follows each piece of advice as a user would, and lets gdb say whether the variable can then be read."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from session import Json, in_gdb

# Whether it worked. `None` if it could not be followed: the edit takes a person, or the call is no longer made.
Result = bool | None


class Follower:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.counts: Counter[Result] = Counter()

    def follow(self, rows: list[Json]) -> None:
        for row, repaired in zip(rows, self.after_repair(rows), strict=True):
            for _, text in advice([row], "To see it now"):
                self.count(row, text, row["printed"] is not None and row["printed"] == repaired.get("number"))
            for _, text in advice([row], "Run `dbgkeep repair`"):
                self.count(row, text, bool(repaired))
        for row, text in advice(rows, "Stop at line"):
            self.count(row, text, self.is_readable(row, int(re.findall(r"\d+", text)[0])))
        for row, text in advice(rows, "before the line"):
            with changed(Path(row["file"]), row["debugger"]["line"], text.split("`")[1]):
                self.count(row, text, self.is_readable(row) if self.build() else None)
        for row, text in advice(rows, "Compile with"):
            # Otherwise the flag would stay on the files that were edited before.
            self.build()
            with changed(Path(row["file"]), 1, ""):
                self.count(row, text, self.is_readable(row) if self.build(text.split("`")[1]) else None)
        self.build()
        counts = self.counts
        print(f"advice: {counts[True]} work, {counts[False]} do not, {counts[None]} could not be followed")

    def count(self, row: Json, text: str, result: Result) -> None:
        self.counts[result] += 1
        word = {True: "works", False: "FAILS", None: "not followed"}[result]
        print(f"{row['address_in_file']:#x} {row['name']}", word, text, sep="\t", flush=True)

    def after_repair(self, rows: list[Json]) -> list[Json]:
        # Under the same name, the program has the same addresses on its stack.
        binary = self.options.binary
        kept = shutil.copy2(binary, f"{binary}.stock")
        try:
            command = [self.options.dbgkeep, "repair", binary, "-p", self.options.project, "-o", f"{binary}.repaired"]
            subprocess.run(command, capture_output=True, check=True)
            os.replace(f"{binary}.repaired", binary)
            keys = [{key: row[key] for key in ("stop", "address_in_file", "function", "name")} for row in rows]
            return in_gdb(self.options, binary, {"task": "read again", "rows": keys})
        finally:
            os.replace(kept, binary)

    def is_readable(self, row: Json, line: int | None = None) -> Result:
        """At a breakpoint on `line`, or else in the call in which it was asked about."""
        task = {key: row[key] for key in ("file", "function", "name")}
        task |= {"task": "read on line", "line": line or row["debugger"]["line"], "callee": not line and row["callee"]}
        readings = in_gdb(self.options, self.options.binary, task)
        # A line that was advised as a stop must be one.
        return all(it["is_shown"] for it in readings) if readings else (False if line else None)

    def build(self, flag: str | None = None) -> bool:
        variables = {**os.environ, **({"CCC_OVERRIDE_OPTIONS": f"#+{flag}"} if flag else {})}
        finished = subprocess.run(shlex.split(self.options.follow), env=variables, capture_output=True, check=False)
        return finished.returncode == 0


def advice(rows: list[Json], words: str) -> list[tuple[Json, str]]:
    found = ((row, text) for row in rows if row["file"] for text in row["debugger"].get("advice", []))
    return [(row, text) for row, text in found if words in text]


@contextmanager
def changed(file: Path, line: int, statement: str) -> Iterator[None]:
    """Puts a statement before the one on a line, without moving any line."""
    original = file.read_bytes()
    lines = original.splitlines(keepends=True)
    start = line - 1
    while start > 0 and not re.search(rb"[;:{}]\s*(//.*|/\*.*\*/)?\s*$", lines[start - 1]):
        start -= 1
    lines[start] = statement.encode() + lines[start]
    try:
        file.write_bytes(b"".join(lines))
        yield
    finally:
        file.write_bytes(original)
