"""Measures the lines of real programs, stock and through `dbgkeep cc`, against their unoptimised builds.

Usage: python3 bench/lines --dbgkeep PATH [--parts breakpoints,frames,picks,profile,steps] PROGRAM...
The programs are those of bench/debuggers, and share its cache.
"""

import argparse
import itertools
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
# Prints a program's folder and executables, which it builds first if need be.
BUILD = """
import dataclasses, sys, json, pathlib, builds, programs
name, dbgkeep, cache = sys.argv[1], pathlib.Path(sys.argv[2]), pathlib.Path(sys.argv[3])
program = next(it for it in programs.PROGRAMS if it.name == name)
made = builds.Builds(program, cache, 1)
reference = made.references()[0]
if isinstance(program.recipe, programs.Clang):
    # That one initialises every variable, which gives its declaration code.
    plain = dataclasses.replace(program.recipe, flags=[*program.recipe.flags, "-ftrivial-auto-var-init=uninitialized"])
    build = lambda folder: plain.build(programs.Build.REFERENCE, [], made.source, folder / "program", 1)
    reference = builds.once(made.folder / "plain-reference", build) / "program"
paths = [made.source, reference, made.stock(), made.repaired(builds.pinned(dbgkeep, cache))]
print(json.dumps([*map(str, paths), program.arguments]))
"""
STEPPED_FUNCTIONS = 10
MAX_CANDIDATES = 300
MAX_LISTED = 12


class Builds(NamedTuple):
    folder: str
    reference: str
    stock: str
    repaired: str
    arguments: list[str]


def output(command: list[str], folder: str | Path, variables: dict[str, str] | None = None, text: str = "") -> str:
    environment = {**os.environ, **(variables or {})}
    return subprocess.run(
        command, cwd=folder, env=environment, input=text, capture_output=True, text=True, errors="replace", check=False
    ).stdout


def validate(dbgkeep: str, builds: Builds, binary: str, *options: str) -> dict[str, Any]:
    command = [dbgkeep, "validate", "--format=json", *options, binary, "--against", builds.reference]
    return dict(json.loads(output([*command, "--", *builds.arguments], builds.folder)))


def frames_at(binary: str, addresses: list[int]) -> list[list[Any]]:
    printed = output(
        ["llvm-symbolizer-22", "--output-style=JSON", "-e", binary], ".", text="\n".join(map(hex, addresses))
    )
    return [json.loads(line).get("Symbol", []) for line in printed.splitlines()]


def instructions(binary: str) -> dict[int, str]:
    listing = output(["objdump", "-d", "--no-show-raw-insn", binary], ".")
    return {int(address, 16): name for address, name in re.findall(r"^ +(\w+):\t(\w+)", listing, re.MULTILINE)}


def breakpoints(dbgkeep: str, builds: Builds) -> Counter[str]:
    def lines(result: dict[str, Any], key: str) -> set[tuple[str, int]]:
        return {(it["file"], it["line"]) for it in result[key]}

    def with_frames(binary: str, is_call: bool) -> set[tuple[str, int]]:
        chosen = [address for address, name in instructions(binary).items() if not is_call or name.startswith("call")]
        return {(os.path.normpath(it["FileName"]), it["Line"]) for frames in frames_at(binary, chosen) for it in frames}

    stock, repaired = (validate(dbgkeep, builds, it, "--lines") for it in (builds.stock, builds.repaired))
    before, after = lines(stock, "without_breakpoint"), lines(repaired, "without_breakpoint")
    counts = Counter({"executed": stock["executed"], "lost": len(after - before)})
    groups = {
        "": before,
        " with code": with_frames(builds.stock, False),
        " with a call": with_frames(builds.reference, True),
    }
    for words, group in groups.items():
        counts[f"no breakpoint{words}"] = len(before & group)
        counts[f"back{words}"] = len((before - after) & group)
    counts["back with the same hits"] = len(before - after - lines(repaired, "other_hits"))
    counts["other hits, stock"] = len(stock["other_hits"])
    counts["other hits of those, repaired"] = len(lines(repaired, "other_hits") & lines(stock, "other_hits"))
    counts["newly other hits"] = len(lines(repaired, "other_hits") - lines(stock, "other_hits") - before)
    counts["never run, stock"], counts["never run, repaired"] = len(stock["never_run"]), len(repaired["never_run"])
    counts["never run, new"] = len(lines(repaired, "never_run") - lines(stock, "never_run"))
    return counts


def frames(dbgkeep: str, builds: Builds) -> Counter[str]:
    counts: Counter[str] = Counter()
    values = []
    for name, binary in (("stock", builds.stock), ("repaired", builds.repaired)):
        wrong = validate(dbgkeep, builds, binary)["wrong"]
        counts[f"false frames, {name}"] = len({(it["shown"], it["expected"]) for it in wrong if it["kind"] == "caller"})
        values.append({(it["file"], it["line"], it["variable"]) for it in wrong if it["variable"][0] != "@"})
        counts[f"wrong values, {name}"] = len(values[-1])
    counts["wrong values, new"] = len(values[1] - values[0])
    for place in sorted(values[1] - values[0])[:MAX_LISTED]:
        print("  newly wrong:", *place)
    return counts


def profile(dbgkeep: str, builds: Builds) -> Counter[str]:
    """The code is the same in both builds, so one run counts for both."""
    with tempfile.NamedTemporaryFile("r") as file, tempfile.TemporaryDirectory() as folder:
        # Debian 12's valgrind cannot read clang's DWARF 5.
        stripped = f"{folder}/program"
        output(["objcopy", "--strip-debug", builds.stock, stripped], ".")
        options = ["--dump-instr=yes", "--dump-line=no", "--compress-pos=no", "--compress-strings=no"]
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={file.name}", *options]
        output([*callgrind, stripped, *builds.arguments], builds.folder)
        executed: Counter[int] = Counter()
        is_ours = is_call = False
        for line in file:
            is_ours = line[3:].strip() == stripped if line.startswith("ob=") else is_ours
            if is_ours and line.startswith("0x") and not is_call:
                executed[int(line.split()[0], 16)] += int(line.split()[1])
            is_call = line.startswith("calls=")
    counts = Counter({"executed instructions": sum(executed.values())})
    for name, binary in (("stock", builds.stock), ("repaired", builds.repaired)):
        found = zip(executed.values(), frames_at(binary, list(executed)), strict=True)
        counts[f"executed on line 0, {name}"] = sum(
            count for count, it in found if it[0]["FileName"] and not it[0]["Line"]
        )
        table = json.loads(output([dbgkeep, "coverage", "--lines", "--exclude-std", "--format=json", binary], "."))
        counts.update({f"{key}, {name}": value for key, value in table["line_table"].items() if "calls_" in key})
    return counts


def in_debugger(debugger: str, builds: Builds, binary: str, task: dict[str, Any]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile("r") as file:
        variables = {"LINES_TASK": json.dumps({**task, "output": file.name, "arguments": builds.arguments})}
        command = [debugger, "-nx", "-batch", "-iex", "set auto-load off", "-x", str(HERE / "in_gdb.py"), binary]
        if "lldb" in debugger:
            command = [debugger, "-x", "-b", binary, "-o", f"command script import {HERE / 'in_lldb.py'}"]
        output(command, builds.folder, variables)
        return dict(json.load(file))


def steps(dbgkeep: str, builds: Builds) -> Counter[str]:
    """`next` through the first call of some functions that are never inlined."""
    described = output(["llvm-dwarfdump-22", "--debug-info", builds.stock], ".")
    inlined = set(re.findall(r'DW_TAG_inlined_subroutine\n\s+DW_AT_abstract_origin\s+\(\w+ "(.*)"', described))
    names = [
        {it for it in re.findall(r"^\w+ [tTW] (\S+)", output(["nm", binary], "."), re.MULTILINE) if it not in inlined}
        for binary in (builds.stock, builds.reference)
    ]
    # A Rust symbol's hash depends on the options.
    stems = [{re.sub(r"17h\w{16}E.*", "", it): it for it in sorted(each)} for each in names]
    shared = sorted(stems[0].keys() & stems[1].keys())
    random.Random(1).shuffle(shared)
    # The task goes through the environment, whose size is limited.
    del shared[MAX_CANDIDATES:]
    functions = [{stem: each[stem] for stem in shared} for each in stems]
    counts: Counter[str] = Counter()
    for debugger in ("gdb", "lldb-22"):
        task = {"kind": "steps", "functions": functions[1], "count": STEPPED_FUNCTIONS}
        expected = in_debugger(debugger, builds, builds.reference, task)
        task["functions"] = {stem: functions[0][stem] for stem in expected}
        shown = [in_debugger(debugger, builds, binary, task) for binary in (builds.stock, builds.repaired)]
        for stem in shown[0].keys() & shown[1].keys():
            counts[f"{debugger}: functions"] += 1
            for name, each in zip(("stock", "repaired"), shown, strict=True):
                lines, true = each[stem], expected[stem]
                moves = set(itertools.pairwise(true))
                odd = [it for it in itertools.pairwise(lines) if it[1] <= it[0] and it not in moves]
                counts[f"{debugger}: backward or repeated, {name}"] += len(odd)
                counts[f"{debugger}: skipped lines, {name}"] += len(set(true) - set(lines))
    return counts


def picks(dbgkeep: str, builds: Builds) -> Counter[str]:
    """Stops in the callees of calls without a line. The same stop of the reference has the true line."""
    listing = output(["objdump", "-d", "--no-show-raw-insn", builds.stock], ".")
    calls = re.findall(r"^ +(\w+):\tcall +\w+ <([\w.$]+)>$", listing, re.MULTILINE)
    unclear = zip(calls, frames_at(builds.stock, [int(it[0], 16) for it in calls]), strict=True)
    callees = sorted({call[1] for call, found in unclear if any(it["FileName"] and not it["Line"] for it in found)})
    task = {"kind": "picks", "functions": callees, "dbgkeep": dbgkeep}
    expected = in_debugger("gdb", builds, builds.reference, {**task, "dbgkeep": None})
    shown = in_debugger("gdb", builds, builds.stock, task)
    counts: Counter[str] = Counter()
    for callee, stops in shown.items():
        # Otherwise some calls were inlined or removed, and the stops cannot be paired.
        if len(stops) == len(expected.get(callee, [])):
            verdicts = set()
            for (address, levels), (_, true) in zip(stops, expected[callee], strict=True):
                if levels:
                    is_right = all(any(line in true for _, line in level) for level in levels)
                    is_single = all(len(level) == 1 for level in levels)
                    verdicts.add(
                        (address, *true[:1], "wrong" if not is_right else "picked" if is_single else "one of several")
                    )
            counts.update(f"merged frames, {it[-1]}" for it in verdicts)
    return counts


def main() -> None:
    parts = {it.__name__: it for it in (breakpoints, frames, picks, profile, steps)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dbgkeep", type=os.path.abspath, required=True)
    parser.add_argument("--parts", default=",".join(parts))
    parser.add_argument("programs", nargs="+")
    options = parser.parse_args()
    cache = Path(os.environ.get("BENCH_CACHE", HERE.parents[1] / "target/bench")).resolve() / "debuggers"
    total: Counter[str] = Counter()
    for name in options.programs:
        built = output(
            [sys.executable, "-B", "-c", BUILD, name, options.dbgkeep, str(cache)], HERE.parent / "debuggers"
        )
        for part in options.parts.split(","):
            counts = parts[part](options.dbgkeep, Builds(*json.loads(built)))
            print(f"{name}: " + "; ".join(f"{key}: {count}" for key, count in counts.items()), flush=True)
            total.update(counts)
    print("all: " + "; ".join(f"{key}: {count}" for key, count in total.items()))


main()
