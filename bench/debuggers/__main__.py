"""Builds real programs at -O0, stock and through `dbgkeep cc`, and counts what gdb and lldb show of their variables.

Exits with 1 if the repair made a value wrong or caused an error in a debugger, and with 2 if it could not tell.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from builds import Builds, pinned
from cache import BenchError, run
from judge import Kind, judge
from programs import PROGRAMS, Program
from record import Debugger, Recorder
from report import Result, as_json, listing, table
from shipped import SHAPES, ShippedBuilds, has_shape

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 bench/debuggers", description=__doc__)
    names = ", ".join(program.name for program in PROGRAMS)
    parser.add_argument("programs", nargs="*", help=f"{names}, or a source file (default: all that are not held out)")
    parser.add_argument("--held-out", action="store_true", help="run the programs that nothing is tuned on")
    parser.add_argument("--debugger", action="append", help="a gdb or lldb; can be repeated (default: gdb and lldb-22)")
    parser.add_argument("--dbgkeep", type=Path, help="the binary to judge (default: a release build of this source)")
    parser.add_argument("--clang-flag", action="append", default=[], help="add this flag to every build with clang")
    parser.add_argument("--shipped", choices=SHAPES, help="build with CMake or cargo in this way, and run `repair`")
    parser.add_argument("--list", action="store_true", help="print each value that the repair made worse")
    parser.add_argument("--json", type=Path, help="write the counts and every finding to this file")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many compilers run at once")
    return parser.parse_args()


def chosen_programs(names: list[str], held_out: bool) -> list[Program]:
    known = {program.name: program for program in PROGRAMS}
    chosen = [program for program in PROGRAMS if program.is_held_out == held_out] if held_out or not names else []
    for name in names:
        if name not in known and not Path(name).is_file():
            raise BenchError(f"`{name}` is neither a file nor one of {', '.join(known)}")
        chosen.append(known.get(name) or Program.of_file(Path(name).resolve()))
    return chosen


def measure(builds: Builds, debugger: Debugger, dbgkeep: Path) -> Result:
    executables = {"reference": builds.references()[0], "stock": builds.stock(), "repaired": builds.repaired(dbgkeep)}
    recorder = Recorder(builds, debugger)
    judgement = judge(recorder.references, recorder.paired, recorder.repaired(dbgkeep))
    program, frames = builds.program, (len(recorder.paired["samples"]), len(recorder.stock["samples"]))
    if not judgement.stock:
        raise BenchError(f"{debugger.name} showed no value of {program.name} that could be compared")
    return Result(program.name, debugger.name, executables, builds.source, list(program.arguments), frames, judgement)


def main() -> int:
    arguments = parse_arguments()
    programs = chosen_programs(arguments.programs, arguments.held_out)
    programs = [program.with_clang_flags(arguments.clang_flag) for program in programs]
    shape = arguments.shipped
    programs = [program for program in programs if not shape or has_shape(program, shape)]
    recent_gdb = [path] if (path := os.environ.get("BENCH_RECENT_GDB")) else []
    debuggers = [Debugger.at(path) for path in arguments.debugger or ["gdb", *recent_gdb, "lldb-22"]]
    cache = Path(os.environ.get("BENCH_CACHE", ROOT / "target/bench")).resolve() / "debuggers"
    if not arguments.dbgkeep:
        run(["cargo", "build", "--release"], ROOT)
    dbgkeep = pinned(arguments.dbgkeep or ROOT / "target/release/dbgkeep", cache)

    results = []
    for program in programs:
        builds = Builds(program, cache, arguments.jobs)
        if shape:
            builds = shipped = ShippedBuilds(program, cache, arguments.jobs, shape)
            print(f"{program.name}, {shape}: {shipped.summary(dbgkeep)}", flush=True)
        for debugger in debuggers:
            results.append(measure(builds, debugger, dbgkeep))
            print(table(f"{program.name} in {debugger.name}", results[-1:]), flush=True)
            if arguments.list:
                print(listing(results[-1].judgement), flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps([as_json(result) for result in results], indent=1) + "\n")
    for debugger in debuggers if len(programs) > 1 else []:
        print(table(f"all in {debugger.name}", [each for each in results if each.debugger == debugger.name]))
    kinds = {finding.kind for result in results for finding in result.judgement.findings}
    return 1 if kinds & {Kind.NEWLY_WRONG, Kind.NEW_ERROR} else 0


try:
    sys.exit(main())
except (BenchError, OSError, subprocess.TimeoutExpired) as error:
    print(f"error: {error}", file=sys.stderr)
    sys.exit(2)
