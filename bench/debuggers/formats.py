"""What passes between the bench and the script that runs inside a debugger. Addresses are as in the file."""

from typing import TypedDict

# Libraries whose source is not the program's own.
SYSTEM_FOLDERS = ("/usr/", "/rustc/", "/rust/deps/")
# How an error begins if the debugger did not survive it.
CRASH = "crash: "


def is_own(place: str) -> bool:
    return place.startswith("/") and not place.startswith(SYSTEM_FOLDERS)


def anchor_of(call: str) -> str:
    return call.partition(" ")[2]


class Line(TypedDict):
    # The line's first stop is the first of these that the program reaches.
    starts: list[int]
    # In a reference: the other places on the line and just after it, where its variables are read again.
    later: list[int]
    # In a reference: what the stock build shows at its first stop.
    shown: dict[str, list[str]]


class Request(TypedDict):
    command: list[str]
    main: int
    is_reference: bool
    # Randomise addresses and fill the heap and the dead stack, so that values which depend on either stand out.
    is_disturbed: bool
    # The entries of the functions at which to take backtraces.
    anchors: dict[str, list[int]]
    hits: int
    lines: dict[str, Line]
    # Places that are left out of every chain of calls, since the optimised build has no frame for them.
    tail_calls: list[str]
    # The stock build's calls and samples, to be found again. Without them, a few samples are taken at each return address.
    wanted_calls: list[str] | None
    wanted_samples: list[str]
    # For a repaired build: the stock build's `places`.
    places: dict[str, str]
    # Readings that killed the debugger in an earlier attempt.
    fatal: list[str]


class Sample(TypedDict):
    """One frame at one stop."""

    # The anchor or the line at which the program stopped.
    stop: str
    is_backtrace: bool
    # To see the frame: break at `stop_address`, continue to its hit number `hit`, and go to frame `level`.
    stop_address: int
    hit: int
    level: int
    callers: list[str]
    address: int
    place: str
    function: str
    # What the debugger prints for each scalar that it shows, by a path such as `point@12.x` or `*next@14.key`.
    # The number is the declaration's line. A reference lists each value that the scalar has during the line.
    values: dict[str, list[str]]
    # The debugger's complaint, by variable.
    errors: dict[str, str]
    # How many of the recording's calls came before the stop.
    calls_before: int
    # In a reference that disagrees with the stock build: the values at the line's next stops with the same callers.
    repeats: list[dict[str, list[str]]]


class Recording(TypedDict):
    # The stops at anchors, in their order. A name stands for the chain of calls and its count, in every build.
    calls: list[str]
    # A key names the stop and the frame, in every build.
    samples: dict[str, Sample]
    # Of each calling frame, by its return address and its depth among the frames there.
    places: dict[str, str]
