"""Runs a program inside a debugger and samples its frames. What differs between debuggers is behind `Debugger`.

Two builds are paired where they certainly agree. A backtrace is taken at the entry of a function, and named by its
whole chain of calls and by how often that chain was seen. A line is sampled the first time that it begins.
"""

import hashlib
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

from formats import CRASH, Recording, Request, Sample, anchor_of, is_own

# A calling frame is sampled when it is seen for the Nth time. At a callee's entry the registers still hold what the
# caller left there, so the stops on the callee's later lines count too.
SAMPLED_AT_ANCHORS = (1, 2, 3)
SAMPLED_AT_LINES = (2, 6)
CALLERS_BY_LINE = 2
DEEPEST_FRAME = 200
MOST_LATER_STOPS = 8
MOST_LATER_HITS = 16
# Below the 128 bytes that a leaf function may use.
DEAD_STACK = range(-2048, -128)
# What happens in here depends on how threads are scheduled.
SCHEDULING = re.compile(r"^/rustc/.*/std/src/.*(sync|thread)|^/usr/.*(mutex|thread|condition_variable)")


@dataclass
class Reading:
    """What a debugger shows of one variable."""

    values: dict[str, str] = field(default_factory=dict)
    error: str | None = None


@dataclass
class Variable:
    name: str
    line: int
    is_argument: bool
    read: Callable[[str], Reading]


@dataclass
class Frame:
    pc: int
    # `FILE:LINE`, or empty.
    place: str
    is_inlined: bool
    function: Callable[[], str]
    variables: Callable[[], Iterator[Variable]]


@dataclass
class Stop:
    pc: int
    stack_pointer: int
    frames: Iterator[Frame]


class Debugger(Protocol):
    def start(self, command: list[str], is_disturbed: bool) -> int:
        """Starts the program and stops it at once. Returns its process id."""

    def insert(self, address: int) -> None: ...

    def remove(self, address: int) -> None: ...

    def resume(self) -> list[Stop] | None:
        """Runs to the next breakpoint, which several threads may reach together. None when the program has ended."""

    def is_readable(self, address: int) -> bool: ...

    def write(self, address: int, data: bytes) -> None:
        """Does nothing if there is no memory there."""


def pointer_text(debugger: Debugger, address: int) -> str:
    """Addresses differ between builds, so only those that point nowhere are compared by their number."""
    return "a valid pointer" if debugger.is_readable(address) else hex(address)


def record(debugger: Debugger) -> None:
    """Answers `request.json` with `recording.json`, both in the folder `$BENCH_SESSION`."""
    folder = os.environ["BENCH_SESSION"]
    with open(f"{folder}/request.json") as file:
        request = json.load(file)
    # If the debugger dies, this file names the reading that killed it.
    with open(f"{folder}/reading", "wb", buffering=0) as marker:
        recording = Session(debugger, request, marker.fileno()).run()
    with open(f"{folder}/recording.json", "w") as file:
        json.dump(recording, file)


class Session:
    def __init__(self, debugger: Debugger, request: Request, marker: int) -> None:
        self.debugger, self.request, self.marker = debugger, request, marker
        self.recording: Recording = {"calls": [], "samples": {}, "places": {}}
        self.base = 0
        # What to do at each address, by the anchor or line that asked for it.
        self.actions: dict[int, dict[str, Callable[[Stop, list[Frame]], None]]] = defaultdict(dict)
        self.address_hits: Counter[int] = Counter()
        self.anchor_hits: Counter[str] = Counter()
        self.chain_counts: Counter[str] = Counter()
        self.frames_seen: Counter[tuple[tuple[int, ...], int, str]] = Counter()
        self.tail_calls = set(request["tail_calls"])
        self.is_first_run = request["wanted_calls"] is None
        self.wanted_samples = set(request["wanted_samples"])
        self.wanted_calls: dict[str, set[str]] = defaultdict(set)
        for call in request["wanted_calls"] or []:
            self.wanted_calls[anchor_of(call)].add(call)

    def run(self) -> Recording:
        process = self.debugger.start(self.request["command"], self.request["is_disturbed"])
        with open(f"/proc/{process}/maps") as maps:
            self.base = int(maps.readline().partition("-")[0], 16)
        # A debugger sets every breakpoint anew when a library is loaded, so wait for `main`.
        self.debugger.insert(self.base + self.request["main"])
        self.debugger.resume()
        self.debugger.remove(self.base + self.request["main"])
        for anchor in self.request["anchors"]:
            self.watch_anchor(anchor)
        for place in self.request["lines"]:
            self.watch_line(place)
        while (stops := self.debugger.resume()) is not None:
            for stop in stops:
                address = stop.pc - self.base
                self.address_hits[address] += 1
                frames = [frame for frame, _ in zip(stop.frames, range(DEEPEST_FRAME), strict=False)]
                self.restore_places(frames)
                for action in list(self.actions[address].values()):
                    action(stop, frames)
                if self.request["is_disturbed"]:
                    self.debugger.write(stop.stack_pointer + DEAD_STACK.start, b"\xa5" * len(DEAD_STACK))
        return self.recording

    def restore_places(self, frames: list[Frame]) -> None:
        """A repair takes the line from a merged call. The frame is still named by the one that the stock build gave."""
        for pc, together in groupby(frames[_first_caller(frames) :], lambda frame: frame.pc):
            for depth, frame in enumerate(reversed(list(together))):
                key = f"{pc - self.base:#x} {depth}"
                frame.place = frame.place or self.request["places"].get(key, "")
                self.recording["places"][key] = frame.place

    def watch(self, addresses: list[int], owner: str, action: Callable[[Stop, list[Frame]], None]) -> None:
        for address in addresses:
            if not self.actions[address]:
                self.debugger.insert(self.base + address)
            self.actions[address][owner] = action

    def unwatch(self, addresses: list[int], owner: str) -> None:
        for address in addresses:
            if self.actions[address].pop(owner, None) and not self.actions[address]:
                self.debugger.remove(self.base + address)

    def watch_anchor(self, anchor: str) -> None:
        addresses = self.request["anchors"][anchor]

        def on_entry(stop: Stop, frames: list[Frame]) -> None:
            self.take_backtrace(anchor, stop, frames)
            self.anchor_hits[anchor] += 1
            if self.anchor_hits[anchor] == self.request["hits"] or not (self.is_first_run or self.wanted_calls[anchor]):
                self.unwatch(addresses, anchor)

        self.watch(addresses, anchor, on_entry)

    def take_backtrace(self, anchor: str, stop: Stop, frames: list[Frame]) -> None:
        first_caller = _first_caller(frames)
        innermost_own = next((level for level in range(first_caller, len(frames)) if is_own(frames[level].place)), None)
        if innermost_own is None or any(SCHEDULING.match(frame.place) for frame in frames[:innermost_own]):
            return
        # The library's inner frames are left out: one build inlines them where the other calls a precompiled copy.
        chain = self.name(anchor, _own_part(frames)[innermost_own:])
        self.chain_counts[chain] += 1
        call = f"{chain}#{self.chain_counts[chain]} {anchor}"
        self.wanted_calls[anchor].discard(call)
        self.sample_callers(anchor, call, stop, frames, SAMPLED_AT_ANCHORS)
        self.recording["calls"].append(call)

    def sample_callers(self, name: str, moment: str, stop: Stop, frames: list[Frame], counts: tuple[int, ...]) -> None:
        """Samples each calling frame that is wanted, or in the first run one that is seen for the `counts`th time."""
        frames = _own_part(frames)
        for level in range(_first_caller(frames), len(frames)):
            frame = frames[level]
            self.frames_seen[counts, frame.pc, frame.place] += 1
            is_due = frame.place != "" and self.frames_seen[counts, frame.pc, frame.place] in counts
            if self.is_first_run and not is_due:
                continue
            key = self.name(moment + frame.place, frames[level + 1 :], 0)
            if self.is_first_run or key in self.wanted_samples:
                self.recording["samples"][key] = self.sample(name, stop, frames, level)

    def watch_line(self, place: str) -> None:
        line = self.request["lines"][place]

        def on_start(stop: Stop, frames: list[Frame]) -> None:
            self.unwatch(line["starts"], place)
            if frames[0].place != place:
                return
            sample = self.sample(place, stop, frames, 0)
            key = self.name(place, _own_part(frames[1:]), 0)
            self.recording["samples"][key] = sample
            self.sample_callers(place, key, stop, frames, SAMPLED_AT_LINES)
            if _conflict(line["shown"], sample):
                self.look_for_later_match(sample)
            ahead = [address for address in line["later"] if address > stop.pc - self.base]
            for address in ahead[:MOST_LATER_STOPS]:
                self.read_again(address, stop, sample)

        self.watch(line["starts"], place, on_start)

    def look_for_later_match(self, sample: Sample) -> None:
        """After unrolling, a line's first stop may belong to a later iteration. Its values are then not wrong."""
        place, line = sample["place"], self.request["lines"][sample["place"]]
        owner, hits = f"again {place}", iter(range(MOST_LATER_HITS))

        def on_repeat(stop: Stop, frames: list[Frame]) -> None:
            later = self.sample(owner, stop, frames, 0)
            sample["repeats"] += [later["values"]] * (later["callers"] == sample["callers"])
            if not _conflict(line["shown"], later) or next(hits, None) is None:
                self.unwatch([sample["stop_address"]], owner)

        self.watch([sample["stop_address"]], owner, on_repeat)

    def read_again(self, address: int, first: Stop, sample: Sample) -> None:
        """Optimised code may stop in the middle of a line, so whatever a variable holds during the line is right."""
        owner = f"during {sample['place']}"

        def on_arrival(stop: Stop, frames: list[Frame]) -> None:
            self.unwatch([address], owner)
            if stop.stack_pointer == first.stack_pointer:
                for path, [text] in self.sample(owner, stop, frames, 0)["values"].items():
                    if text not in sample["values"].get(path, [text]):
                        sample["values"][path].append(text)

        self.watch([address], owner, on_arrival)

    def sample(self, name: str, stop: Stop, frames: list[Frame], level: int) -> Sample:
        frame = frames[level]
        sample: Sample = {
            "stop": name,
            "is_backtrace": level > 0,
            "stop_address": stop.pc - self.base,
            "hit": self.address_hits[stop.pc - self.base],
            "level": level,
            "callers": [os.path.basename(caller.place) for caller in _own_part(frames[1:])],
            "address": frame.pc - self.base,
            "place": frame.place,
            "function": frame.function(),
            "values": {},
            "errors": {},
            "calls_before": len(self.recording["calls"]),
            "repeats": [],
        }
        line = int(frame.place.rpartition(":")[2] or 0)
        variables = list(frame.variables())
        namesakes = Counter((variable.name, variable.line) for variable in variables)
        for variable in variables:
            is_declared = variable.is_argument or variable.line < line
            if self.request["is_reference"] and not (is_declared and namesakes[variable.name, variable.line] == 1):
                continue
            path = f"{variable.name}@{variable.line}"
            reading = self.read(variable, path, sample["address"])
            sample["values"] |= {part: [text] for part, text in reading.values.items()}
            if reading.error:
                sample["errors"][path] = reading.error
        return sample

    def name(self, stop: str, callers: list[Frame], by_line: int = CALLERS_BY_LINE) -> str:
        """Outer frames count by their file alone: one merged call with the wrong line would unpair all below it."""
        places = [frame.place for frame in callers if frame.place not in self.tail_calls]
        files = (place.rpartition(":")[0] for place in places[by_line:])
        return hashlib.sha256(" < ".join([stop, *places[:by_line], *files]).encode()).hexdigest()[:16]

    def read(self, variable: Variable, path: str, address: int) -> Reading:
        name = f"{path} at {address:#x}"
        if name in self.request["fatal"]:
            return Reading(error=f"{CRASH}the debugger died")
        os.pwrite(self.marker, f"{name}\n".encode(), 0)
        reading = variable.read(path)
        os.pwrite(self.marker, b"\n", 0)
        return reading


def _first_caller(frames: list[Frame]) -> int:
    return next((level for level, frame in enumerate(frames) if not frame.is_inlined), len(frames)) + 1


def _own_part(frames: list[Frame]) -> list[Frame]:
    """Leaves out the runtime's frames around `main` or a thread, which debuggers cut off at varying places."""
    outermost = max((index for index, frame in enumerate(frames) if is_own(frame.place)), default=-1)
    return frames[: outermost + 1]


def _conflict(shown: dict[str, list[str]], sample: Sample) -> bool:
    return any(shown.get(path, values) != values for path, values in sample["values"].items())
