"""Finds where to stop in an executable: its functions and its lines."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cache import run
from formats import Line, is_own


@dataclass(frozen=True)
class Row:
    address: int
    # `FILE:LINE`. None for line 0 and at the end of a sequence.
    place: str | None
    is_statement: bool
    is_end: bool


class Executable:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.functions = _functions(path)
        self.rows = list(_rows(path))

    def lines(self) -> dict[str, Line]:
        """The lines of the program's own source, without those on which a function begins."""
        entries = {address for addresses in self.functions.values() for address in addresses}
        lines: dict[str, Line] = defaultdict(lambda: {"starts": [], "later": [], "shown": {}})
        for row, following in pairwise(self.rows):
            # Of several rows at one address, a debugger takes the last.
            if row.place and is_own(row.place) and following.address > row.address:
                line = lines[row.place]
                line["starts"] += [row.address] * row.is_statement
                line["later"] += [following.address] * (not following.is_end)
        return {place: line for place, line in lines.items() if line["starts"] and entries.isdisjoint(line["starts"])}

    def tail_calls(self) -> list[str]:
        """The lines that end in a jump to another function, and the calls that those lines are inlined at."""
        entries = {address for addresses in self.functions.values() for address in addresses}
        code = run(["llvm-objdump-22", "--disassemble", "--no-show-raw-insn", self.path])
        jumps = []
        for before, (address, operation, operand) in pairwise(
            re.findall(r"^ *(\w+):\s+(\w+)[ \t]*(.*)", code, re.MULTILINE)
        ):
            if operation.startswith("j"):
                is_switch = before[1] == "addq" and before[2].startswith("%")
                is_indirect = operand.startswith("*")
                if not is_switch if is_indirect else int(operand.split()[0], 16) in entries:
                    jumps.append(f"0x{address}")
        frames = run(["llvm-symbolizer-22", "--functions=none", f"--obj={self.path}", *jumps])
        # Line 0 stands for many calls, most of which keep their frame.
        places = re.findall(r"^(.*:[1-9]\d*):\d+$", frames, re.MULTILINE)
        return sorted(set(map(os.path.normpath, places)))


def _functions(path: Path) -> dict[str, list[int]]:
    """The entries of each function, by a name that does not depend on the optimisation level."""
    functions = defaultdict(list)
    for symbol in run(["llvm-nm-22", "--defined-only", "--demangle", path]).splitlines():
        address, kind, name = symbol.split(" ", 2)
        if kind in "tTW":
            functions[re.sub(r"::h[0-9a-f]{16}$", "", name)].append(int(address, 16))
    stubs = run(["llvm-objdump-22", "--disassemble", "--section=.plt", "--section=.init", path])
    for address, name in re.findall(r"^(\w+) <(.*@plt)>:", stubs, re.MULTILINE):
        functions[name].append(int(address, 16))
    return dict(functions)


def _rows(path: Path) -> Iterator[Row]:
    units = run(["llvm-dwarfdump-22", "--debug-info", "--recurse-depth=0", path])
    attributes = [
        dict(re.findall(r'DW_AT_(\w+)\s+\("?(.*?)"?\)$', unit, re.MULTILINE)) for unit in units.split("DW_TAG_")
    ]
    unit_folders = {unit.get("stmt_list"): unit.get("comp_dir", "") for unit in attributes}
    for table in run(["llvm-dwarfdump-22", "--debug-line", path]).split("debug_line[")[1:]:
        unit_folder = unit_folders.get(table.partition("]")[0], "")
        folders = dict(re.findall(r'include_directories\[ *(\d+)\] = "(.*)"', table))
        files = {
            index: os.path.normpath(os.path.join(unit_folder, folders.get(folder, ""), name))
            for index, name, folder in re.findall(r'file_names\[ *(\d+)\]:\s+name: "(.*)"\s+dir_index: (\d+)', table)
        }
        is_discarded, is_first = False, True
        for address, line, file, flags in re.findall(r"^(0x\w+) +(\d+) +\d+ +(\d+)(.*)", table, re.MULTILINE):
            # The linker leaves the rows of a function that it dropped at address 0.
            is_discarded = int(address, 16) == 0 if is_first else is_discarded
            is_first = is_end = "end_sequence" in flags
            if not is_discarded:
                place = None if is_end or line == "0" else f"{files[file]}:{line}"
                yield Row(int(address, 16), place, "is_stmt" in flags, is_end)
