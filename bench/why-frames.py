#!/usr/bin/env python3
"""Asks `dbgkeep why` about variables from gdb's backtraces, and counts how often the two agree.

Usage: bench/why-frames.py [--count N] [--seed N] [--dbgkeep PATH] [--gdb PATH] [-p DIR] BINARY [ARGUMENT...]

gdb stops once in each of some functions drawn at random. Half of the questions are about variables that it
cannot show in a calling frame, and half about those that it shows. `why` gets the address and no word from gdb.
"""

import argparse
import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

MAX_STOPS = 60
OWN_CODE = re.compile(r"(?!/usr/|/rustc/|library/(std|core|alloc)/|\./|\.\./(sysdeps|csu))")


@dataclass(frozen=True)
class Sighting:
    address: int
    inlined_depth: int
    name: str
    is_missing: bool


def record(output: str, seed: int) -> None:
    """Runs inside gdb."""

    in_file = entry_point()
    gdb.execute("starti")
    bias = entry_point() - in_file
    program = gdb.objfiles()[0].filename
    listing = subprocess.run(["nm", "--defined-only", str(program)], capture_output=True, text=True, check=True).stdout
    functions = sorted({int(address, 16) for address in re.findall(r"^(\w+) [tTW] ", listing, re.MULTILINE)})
    for address in random.Random(seed).sample(functions, min(len(functions), 10 * MAX_STOPS)):
        gdb.Breakpoint(f"*{bias + address:#x}", temporary=True, internal=True)
    seen: dict[Sighting, None] = {}
    for _ in range(MAX_STOPS):
        gdb.execute("continue", to_string=True)
        if not gdb.selected_inferior().pid:
            break
        frames = [gdb.newest_frame()]
        while older := frames[-1].older():
            frames.append(older)
        first_call = next(index for index, frame in enumerate(frames) if frame.type() != gdb.INLINE_FRAME) + 1
        for index, frame in enumerate(frames[first_call:], first_call):
            table = frame.find_sal().symtab
            if table is None or table.objfile.filename != program or not OWN_CODE.match(table.filename):
                continue
            depth = next(count for count, outer in enumerate(frames[index:]) if outer.type() != gdb.INLINE_FRAME)
            block: gdb.Block | None = frame.block()
            names = set()
            while block is not None and frame.type() != gdb.TAILCALL_FRAME:
                for symbol in (it for it in block if it.is_variable or it.is_argument):
                    if symbol.name not in names and re.fullmatch(r"\w+", symbol.name):
                        names.add(symbol.name)
                        seen[Sighting(frame.pc() - bias, depth, symbol.name, is_missing(symbol, frame))] = None
                block = None if block.function else block.superblock
    Path(output).write_text(json.dumps([asdict(it) for it in seen]))


def entry_point() -> int:
    return int((gdb.execute("info files", to_string=True) or "").partition("Entry point: ")[2].split()[0], 16)


def is_missing(symbol: "gdb.Symbol", frame: "gdb.Frame") -> bool:
    try:
        value = symbol.value(frame)
        text = value.format_string(raw=True, deref_refs=False, static_members=False, max_elements=64)
    except gdb.error:
        return True
    return value.is_optimized_out or "<optimized out>" in text or "<synthetic pointer>" in text


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--dbgkeep", default="dbgkeep")
    parser.add_argument("--gdb", default="gdb")
    parser.add_argument("-p", dest="project")
    parser.add_argument("binary")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile() as file:
        command = [options.gdb, "-nx", "-batch", "-iex", "set auto-load off", "-x", __file__, "--args", options.binary]
        variables = {**os.environ, "RECORD_TO": file.name, "RECORD_SEED": str(options.seed)}
        subprocess.run(command + options.arguments, env=variables, stdout=subprocess.DEVNULL, check=True)
        sightings = [Sighting(**it) for it in json.load(file)]
    random.Random(options.seed).shuffle(sightings)
    asked = {True: 0, False: 0}
    agreed, lost, explained, unassigned, costs = 0, 0, 0, 0, []
    for sighting in sightings:
        if asked[sighting.is_missing] == options.count // 2:
            continue
        question = [hex(sighting.address), sighting.name, "--binary", options.binary, "--return-address"]
        question += ["--inlined", str(sighting.inlined_depth), *(["-p", options.project] if options.project else [])]
        before = cpu_seconds()
        finished = subprocess.run(
            [options.dbgkeep, "why", "--format=json", *question], check=False, capture_output=True, text=True
        )
        found = json.loads(finished.stdout)["variables"][0] if finished.stdout else {"reason": finished.stderr}
        status = found.get("status")
        # What has no value yet may have a location or not, so gdb cannot confirm it.
        if status == "unassigned":
            unassigned += 1
            continue
        asked[sighting.is_missing] += 1
        agrees = status is not None and (status == "missing") == sighting.is_missing
        agreed += agrees
        if status == "missing":
            lost, explained = lost + 1, explained + bool(found["pass"])
            costs.append(cpu_seconds() - before)
        row = [" ".join(question), "agrees" if agrees else "DIFFERS", status, found.get("pass") or found["reason"]]
        print(*row, found.get("explanation"), *found.get("advice", []), sep="\t", flush=True)
    print(f"{agreed} of {sum(asked.values())} agree with gdb; {explained} of {lost} missing ones get a cause")
    print(f"{unassigned} more were called unassigned, and are not counted")
    print(f"median processor time for a missing one: {statistics.median(costs or [0]):.2f} s")


if "gdb" in sys.modules:
    import gdb

    record(os.environ["RECORD_TO"], int(os.environ["RECORD_SEED"]))
else:
    main()
