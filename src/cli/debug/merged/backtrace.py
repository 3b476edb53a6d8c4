"""Asks dbgkeep which frames of a backtrace are in merged calls, and on which lines."""

import json
import os
import subprocess
from collections.abc import Callable
from typing import NamedTuple

# In the order of DWARF's numbers.
REGISTERS = ["rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", *(f"r{number}" for number in range(8, 16))]
MAX_FRAMES = 256
MAX_STACK_BYTES = 1 << 20

Place = tuple[str, int]


class Frame(NamedTuple):
    """That of a machine function."""

    # The path, and the address of `.text`.
    file: Place | None
    pc: int
    is_calling: bool
    registers: list[int | None]
    # The debugger's numbers for it and for the frames that are inlined in it, outermost first.
    numbers: list[int]


def ask_lines(frames: list[Frame], read: Callable[[int, int], bytes]) -> dict[int, list[Place]]:
    """For the number of each frame that is in a merged call: where it may stand."""
    files = sorted({frame.file for frame in frames if frame.file})
    tops = [top for frame in frames if (top := frame.registers[REGISTERS.index("rsp")])]
    if not files or not tops:
        return {}
    end = max(top for top in tops if 0 <= top - tops[0] <= MAX_STACK_BYTES)
    backtrace = {
        "files": [{"path": path, "text": text} for path, text in files],
        "frames": [{**frame._asdict(), "file": files.index(frame.file) if frame.file else None} for frame in frames],
        "stack_start": tops[0],
        "stack": list(read(tops[0], end - tops[0]) if end > tops[0] else b""),
    }
    command = [os.environ.get("DBGKEEP", "dbgkeep"), "debug", "--frame-lines"]
    command += ["-p", os.environ["DBGKEEP_BUILD"]] if "DBGKEEP_BUILD" in os.environ else []
    try:
        printed = subprocess.run(command, input=json.dumps(backtrace).encode(), capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return {}
    lines = {}
    for found in json.loads(printed):
        for number, places in zip(frames[found["frame"]].numbers, found["levels"], strict=False):
            lines[number] = [(file, line) for file, line in places]
    return lines


def spelled(places: list[Place]) -> str:
    """As in `parse.c:11 or 15`."""
    words, last = [], None
    for file, line in places:
        name = "".join(letter if letter.isprintable() else "?" for letter in os.path.basename(file))
        words.append(str(line) if file == last else f"{name}:{line}")
        last = file
    return " or ".join(words)
