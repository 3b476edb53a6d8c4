"""Runs inside gdb: steps through functions, or records the callers of some."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import Any

import gdb

MAX_STEPS = 60
MAX_STOPS = 400
MIN_STEPS = 4
OWN_CODE = re.compile(r"(?!/usr/|/rustc/|library/(std|core|alloc)/)")
TASK = json.loads(os.environ["LINES_TASK"])


def break_at(symbols: dict[str, str]) -> dict[int, tuple[str, gdb.Breakpoint]]:
    """At the first instruction of each, by its address."""
    gdb.execute(f"starti {shlex.join(TASK['arguments'])} >/dev/null", to_string=True)
    listing = subprocess.check_output(["nm", str(gdb.selected_inferior().progspace.filename)], text=True)
    addresses = {name: int(address, 16) for address, name in re.findall(r"^(\w+) [tTW] (\S+)", listing, re.MULTILINE)}
    entry = re.findall(r"Entry point: (\w+)", gdb.execute("info files", to_string=True) or "")[0]
    bias = int(entry, 16) - addresses["_start"]
    found = {bias + addresses[symbol]: name for name, symbol in symbols.items() if symbol in addresses}
    return {address: (name, gdb.Breakpoint(f"*{address:#x}", internal=True)) for address, name in found.items()}


def resume() -> bool:
    if gdb.selected_inferior().pid:
        gdb.execute("continue", to_string=True)
    return bool(gdb.selected_inferior().pid)


def machine_frame(frame: gdb.Frame) -> gdb.Frame:
    while frame.type() == gdb.INLINE_FRAME and (older := frame.older()):
        frame = older
    return frame


def step_through() -> list[int]:
    own = machine_frame(gdb.newest_frame())
    lines: list[int] = []
    while len(lines) < MAX_STEPS and gdb.selected_inferior().pid and machine_frame(gdb.newest_frame()) == own:
        lines.append(machine_frame(gdb.newest_frame()).find_sal().line)
        gdb.execute("next", to_string=True)
    return lines


def steps() -> dict[str, list[int]]:
    """Each function needs a run of its own, since stepping would pass the first calls of others."""
    points, reached = break_at(TASK["functions"]), set()
    while resume():
        name, point = points.pop(gdb.newest_frame().pc())
        point.delete()
        table = machine_frame(gdb.newest_frame()).find_sal().symtab
        reached |= {name} if table and OWN_CODE.match(table.filename) else set()
    for _, point in points.values():
        point.delete()
    found: dict[str, list[int]] = {}
    for name, symbol in TASK["functions"].items():
        if name in reached and len(found) < TASK["count"]:
            [(_, point)] = break_at({name: symbol}).values()
            is_reached = resume()
            point.delete()
            lines = step_through() if is_reached else []
            found |= {name: lines} if len(lines) >= MIN_STEPS or len(TASK["functions"]) <= TASK["count"] else {}
    return found


def picks() -> dict[str, list[Any]]:
    """For each stop: where its caller is, and the lines that `dbgkeep debug` gives that or the reference has."""
    script: dict[str, Any] = {}
    if TASK["dbgkeep"]:
        os.environ["DBGKEEP"] = TASK["dbgkeep"]
        exec(subprocess.check_output([TASK["dbgkeep"], "debug", "--script"]), script)  # noqa: S102
    points = break_at({name: name for name in TASK["functions"]})
    found: dict[str, list[Any]] = {}
    asked: dict[int, int] = {}
    while resume():
        name, point = points[gdb.newest_frame().pc()]
        stops = found.setdefault(name, [])
        point.enabled = len(stops) < MAX_STOPS
        callers: list[Any] = []
        frame = machine_frame(gdb.newest_frame()).older()
        while frame is not None and len(callers) < 12:
            callers.append(frame)
            frame = frame.older()
        address, lines = callers[0].pc(), [it.find_sal().line for it in callers]
        asked[address] = asked.get(address, 0) + 1
        # Asking takes a process, so of each call only some stops are sampled.
        if script and asked[address] in (1, 2, 5, 17, 60):
            merged = script["dbgkeep"].MergedCalls()
            frames = merged.machine_frames()[:6]
            known = script["dbgkeep"].ask_lines(frames, merged.read)
            stops.append((address, [known[number] for number in frames[1].numbers if number in known]))
        else:
            stops.append((address, [] if script else lines))
    return found


gdb.execute("set confirm off")
Path(TASK["output"]).write_text(json.dumps(steps() if TASK["kind"] == "steps" else picks()))
