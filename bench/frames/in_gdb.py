"""What runs inside gdb: drawing the questions and asking them, and reading variables after advice was followed."""

import argparse
import json
import os
import random
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import gdb

MAX_STOPS = 60
MAX_HITS = 500
MAX_READINGS = 8
OWN_CODE = re.compile(r"(?!/usr/|/rustc/|library/(std|core|alloc)/|\./|\.\./(sysdeps|csu))")

Json = dict[str, Any]


@dataclass(frozen=True)
class Sighting:
    address_in_file: int
    inlined_depth: int
    name: str
    outcome: str


def backtrace() -> list[gdb.Frame]:
    frames = [gdb.newest_frame()]
    while older := frames[-1].older():
        frames.append(older)
    return frames


def calling_frames() -> list[gdb.Frame]:
    frames = backtrace()
    return frames[next(index for index, frame in enumerate(frames) if frame.type() != gdb.INLINE_FRAME) + 1 :]


def variables(frame: gdb.Frame) -> dict[str, gdb.Symbol]:
    found: dict[str, gdb.Symbol] = {}
    block: gdb.Block | None = frame.block()
    while block is not None:
        for symbol in block:
            # A label that was optimised out counts as a variable of this type.
            is_variable = symbol.is_variable and str(symbol.type) != "__CORE_ADDR"
            if (is_variable or symbol.is_argument) and re.fullmatch(r"\w+", symbol.name):
                found.setdefault(symbol.name, symbol)
        block = None if block.function else block.superblock
    return found


def is_plain_struct(kind: gdb.Type, frame: gdb.Frame) -> bool:
    is_rust = (table := frame.find_sal().symtab) and table.filename.endswith(".rs")
    return kind.strip_typedefs().code == gdb.TYPE_CODE_STRUCT and not is_rust


def outcome(symbol: gdb.Symbol, frame: gdb.Frame) -> str:
    """One of "value", "missing", "error" and "crash"."""
    try:
        value = symbol.value(frame)
        # That is also so of a struct whose padding has no location.
        if value.is_optimized_out and not is_plain_struct(value.type, frame):
            return "missing"
        text = value.format_string(raw=True, deref_refs=False, static_members=False, max_elements=64)
    except gdb.error as error:
        text = f"<error reading variable: {error}>"
    except KeyboardInterrupt:
        return "crash"
    # The last is how gdb fails on an enum without a location.
    if re.search("optimized out|<synthetic pointer>|variable: Cannot access memory at address 0x0>", text):
        return "missing"
    return "error" if "<error reading variable" in text else "value"


def number(value: gdb.Value) -> int | None:
    """Without its sign, so that a type does not matter."""
    try:
        if value.type.code == gdb.TYPE_CODE_REF and (address := value.address) is not None:
            value = address
        return int(value) % (1 << 8 * int(value.type.sizeof))
    except gdb.error:
        return None


def entry_point() -> int:
    return int((gdb.execute("info files", to_string=True) or "").partition("Entry point: ")[2].split()[0], 16)


def sightings() -> Iterator[tuple[int, Sighting, gdb.Frame]]:
    """Runs the program, and gives each variable of each calling frame, with the number of the stop."""
    gdb.execute("starti")
    bias = entry_point() - ENTRY_IN_FILE
    listing = subprocess.run(["nm", "--defined-only", REQUEST.binary], capture_output=True, text=True, check=True)
    functions = sorted({int(it, 16) for it in re.findall(r"^(\w+) [tTW] ", listing.stdout, re.MULTILINE)})
    chosen = random.Random(REQUEST.seed).sample(functions, min(len(functions), 10 * MAX_STOPS))
    breakpoints = [gdb.Breakpoint(f"*{bias + address:#x}", temporary=True, internal=True) for address in chosen]
    for stop in range(MAX_STOPS):
        gdb.execute("continue", to_string=True)
        if not gdb.selected_inferior().pid:
            break
        frames = calling_frames()
        for index, frame in enumerate(frames):
            table = frame.find_sal().symtab or ((function := frame.function()) and function.symtab)
            if not table or table.objfile != gdb.objfiles()[0] or not OWN_CODE.match(table.filename):
                continue
            depth = next(count for count, outer in enumerate(frames[index:]) if outer.type() != gdb.INLINE_FRAME)
            for name, symbol in variables(frame).items() if frame.type() != gdb.TAILCALL_FRAME else ():
                yield stop, Sighting(frame.pc() - bias, depth, name, outcome(symbol, frame)), frame
    for left in filter(gdb.Breakpoint.is_valid, breakpoints):
        left.delete()


def ask() -> Iterator[Json]:
    seen = list(dict.fromkeys(sighting for _, sighting, _ in sightings() if sighting.outcome != "crash"))
    random.Random(REQUEST.seed).shuffle(seen)
    halves = ([it for it in seen if (it.outcome == "value") == kind][: REQUEST.count // 2] for kind in (True, False))
    drawn = {sighting for half in halves for sighting in half}
    for stop, sighting, frame in sightings():
        if sighting in drawn:
            drawn.remove(sighting)
            table = frame.find_sal().symtab
            callee = next(it for it in backtrace()[frame.level() - 1 :: -1] if it.type() != gdb.INLINE_FRAME)
            symbol = (function := callee.function()) and function.linkage_name
            place = {"function": frame.name(), "file": table and table.fullname(), "callee": symbol or callee.name()}
            row = {**asdict(sighting), "stop": stop, **place, **answers(sighting, frame)}
            advised = (re.search(r"To see it now.*`(.*)`", it) for it in row["debugger"].get("advice", []))
            if found := next(filter(None, advised), None):
                try:
                    gdb.execute(found[1], to_string=True)
                    row["printed"] = number(gdb.history(0))
                except gdb.error:
                    row["printed"] = None
            yield row


def answers(sighting: Sighting, frame: gdb.Frame) -> Json:
    def answer(printed: str) -> Json:
        try:
            whole = json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]
            return {**whole["variables"][0], "notes": whole["notes"]}
        except (ValueError, IndexError):
            return {"status": None, "pass": None, "reason": printed}

    def by_command(*words: str) -> Json:
        command = [REQUEST.dbgkeep, "why", "--format=json", *words, "--binary", REQUEST.binary, "-p", REQUEST.project]
        finished = subprocess.run(command, check=False, capture_output=True, text=True)
        return answer(finished.stdout or finished.stderr)

    frame.select()
    name, depth = sighting.name, sighting.inlined_depth
    with tempfile.TemporaryDirectory() as folder:
        gdb.execute(f"generate-core-file {folder}/core", to_string=True)
        return {
            "debugger": answer(gdb.execute(f"why {name} --format=json", to_string=True) or ""),
            "core": by_command(name, f"--core={folder}/core", f"--frame={level_in_core(frame, folder)}"),
            "address": by_command(hex(sighting.address_in_file), name, "--return-address", f"--inlined={depth}"),
        }


def level_in_core(frame: gdb.Frame, folder: str) -> int:
    """At a breakpoint gdb hides the inlined frames that begin there, and in a core it shows them."""
    command = ["gdb", "-nx", "-batch", "-ex", "backtrace -1", REQUEST.binary, f"{folder}/core"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"^#(\d+)", printed, re.MULTILINE)[-1]) - (backtrace()[-1].level() - frame.level())


def read_again() -> Iterator[Json]:
    """Reads the variables of `rows` at the same stops, in a binary with the same code."""
    found: dict[tuple[int, int, str | None, str], Json] = {}
    wanted = [(it["stop"], it["address_in_file"], it["function"], it["name"]) for it in REQUEST.rows]
    for stop, sighting, frame in sightings():
        key = (stop, sighting.address_in_file, frame.name(), sighting.name)
        if key in wanted and key not in found and sighting.outcome == "value":
            found[key] = {"number": number(variables(frame)[sighting.name].value(frame))}
    return (found.get(key, {}) for key in wanted)


def read_on_line() -> Iterator[Json]:
    """Reads a variable at the first hits of a line or, given a `callee`, while the line calls that."""
    gdb.execute("set breakpoint pending on")
    if REQUEST.callee:
        gdb.Breakpoint(function=REQUEST.callee)
    else:
        gdb.Breakpoint(source=REQUEST.file, line=REQUEST.line)
    readings = 0
    for hit in range(MAX_HITS):
        gdb.execute("continue" if hit else "run", to_string=True)
        if not gdb.selected_inferior().pid or readings >= MAX_READINGS:
            return
        for frame in backtrace()[bool(REQUEST.callee) :]:
            if frame.name() == REQUEST.function and frame.find_sal().line == REQUEST.line:
                symbol, readings = variables(frame).get(REQUEST.name), readings + 1
                yield {"is_shown": symbol is not None and outcome(symbol, frame) == "value"}
                break


REQUEST = argparse.Namespace(**json.loads(os.environ["BENCH_REQUEST"]))
ENTRY_IN_FILE = entry_point()
# Its length differs between the tasks, and would move the program's stack.
gdb.execute("unset environment BENCH_REQUEST")
# An internal error then interrupts the command, where it would end gdb.
for setting in ("quit no", "corefile no", "backtrace off"):
    gdb.execute(f"maint set internal-error {setting}")
gdb.execute(f"set args {shlex.join(REQUEST.arguments)}")
TASKS = {"ask": ask, "read again": read_again, "read on line": read_on_line}
Path(REQUEST.output).write_text(json.dumps(list(TASKS[REQUEST.task]())))
