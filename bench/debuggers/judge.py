"""Holds the stock and the repaired build against the reference.

The unit is one scalar of one variable on one line. It counts once, at its worst, so that a hot loop does not decide
the figure; and it is newly wrong or lost if it is so at any one stop.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from formats import CRASH, Recording, Sample, is_own
from pairing import stable_values

LLDB_LACKS = re.compile("[Uu]nhandled opcode|DW_OP_implicit_pointer|DW_OP_bit_piece|unsupported encoding")


class Verdict(IntEnum):
    """From best to worst."""

    RIGHT = 0
    MISSING = 1
    WRONG = 2


class View(StrEnum):
    BREAKPOINTS = "breakpoints"
    BACKTRACES = "backtraces"
    # Calling frames in the standard library.
    LIBRARY_FRAMES = "library frames"
    # What pointers point to, in any of the above.
    BEHIND_POINTERS = "behind pointers"


class Kind(StrEnum):
    NEWLY_WRONG = "newly wrong"
    NEW_ERROR = "new error"
    LOST = "lost"
    # lldb says that it lacks an operator that gdb has, where the stock build has no value either.
    ONLY_FOR_GDB = "only for gdb"
    STILL_WRONG = "still wrong"
    STILL_AN_ERROR = "still an error"
    NO_LONGER_WRONG = "no longer wrong"
    NO_LONGER_AN_ERROR = "no longer an error"
    GAINED = "gained"


@dataclass
class Observation:
    """One scalar at one stop."""

    sample: Sample
    path: str
    expected: list[str]
    stock: str | None
    repaired: str | None

    def verdict(self, shown: str | None) -> Verdict:
        if shown is None:
            return Verdict.MISSING
        return Verdict.RIGHT if shown in self.expected else Verdict.WRONG

    def verdicts(self) -> tuple[Verdict, Verdict]:
        return self.verdict(self.stock), self.verdict(self.repaired)


@dataclass
class Finding:
    kind: Kind
    view: View
    observation: Observation


@dataclass
class Judgement:
    stock: Counter[tuple[View, Verdict]] = field(default_factory=Counter)
    repaired: Counter[tuple[View, Verdict]] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)


def judge(references: tuple[Recording, Recording], stock: Recording, repaired: Recording) -> Judgement:
    """`stock` holds only samples that the references have too."""
    judgement = Judgement()
    units: dict[tuple[View, str, str], list[Observation]] = defaultdict(list)
    for key, sample in stock["samples"].items():
        repaired_values = repaired["samples"][key]["values"] if key in repaired["samples"] else {}
        for path, expected in stable_values(*(reference["samples"][key] for reference in references)):
            shown = [values[path][0] if path in values else None for values in (sample["values"], repaired_values)]
            units[_view(sample, path), sample["place"], path].append(Observation(sample, path, expected, *shown))
    for (view, _, _), observations in units.items():
        before, after = map(max, zip(*(observation.verdicts() for observation in observations), strict=True))
        judgement.stock[view, before] += 1
        judgement.repaired[view, after] += 1
        judgement.findings += _changes(view, observations, before, after)
    judgement.findings += _errors(stock, repaired)
    return judgement


def _view(sample: Sample, path: str) -> View:
    if path.startswith("*"):
        return View.BEHIND_POINTERS
    if not sample["is_backtrace"]:
        return View.BREAKPOINTS
    return View.BACKTRACES if is_own(sample["place"]) else View.LIBRARY_FRAMES


def _changes(view: View, observations: list[Observation], before: Verdict, after: Verdict) -> Iterator[Finding]:
    examples = {observation.verdicts(): observation for observation in reversed(observations)}
    right, missing, wrong = Verdict
    if example := examples.get((right, wrong)) or examples.get((missing, wrong)):
        yield Finding(Kind.NEWLY_WRONG, view, example)
    elif after == wrong:
        yield Finding(Kind.STILL_WRONG, view, examples[wrong, wrong])
    elif before == wrong:
        yield Finding(Kind.NO_LONGER_WRONG, view, examples.get((wrong, right)) or examples[wrong, missing])
    elif (before, after) == (missing, right):
        yield Finding(Kind.GAINED, view, examples[missing, right])
    # Garbage that is right by luck at one stop is not lost by being withdrawn.
    if before != wrong and (right, missing) in examples:
        yield Finding(Kind.LOST, view, examples[right, missing])


def _errors(stock: Recording, repaired: Recording) -> Iterator[Finding]:
    findings: dict[tuple[Kind, str, str], Finding] = {}
    for key, sample in stock["samples"].items():
        partner = repaired["samples"].get(key, sample)
        before, after = sample["errors"], partner["errors"]
        # rustc can list a variable twice. An error for one entry costs nothing if the other keeps its value.
        gone = sample["values"].keys() - partner["values"].keys()
        for path in sorted(before.keys() | after.keys()):
            if path not in after:
                kind = Kind.NO_LONGER_AN_ERROR
            elif path in before and before[path].startswith(CRASH) >= after[path].startswith(CRASH):
                kind = Kind.STILL_AN_ERROR
            elif LLDB_LACKS.search(after[path]) and not any(name.startswith(path) for name in gone):
                kind = Kind.ONLY_FOR_GDB
            else:
                kind = Kind.NEW_ERROR
            observation = Observation(sample, path, [], before.get(path), after.get(path))
            findings.setdefault((kind, sample["place"], path), Finding(kind, _view(sample, path), observation))
    return iter(findings.values())
