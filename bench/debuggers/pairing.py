"""Decides which stops of the stock build, and which of their values, the references can vouch for."""

import re
from collections.abc import Iterator
from itertools import accumulate

from formats import Recording, Sample

END_POINTER = re.compile(r"[*._](end|last|finish|limit)(?![a-z])")
WILD_POINTER = re.compile("0x[0-9a-f]{5,}")


def paired_samples(references: tuple[Recording, Recording], stock: Recording) -> Iterator[str]:
    """The stops that are the same moment in every build: they have the same name, and follow the same call."""
    recordings = (stock, *references)
    shared = set.intersection(*(set(recording["calls"]) for recording in recordings))
    last_shared_calls = [
        list(accumulate(recording["calls"], lambda last, call: call if call in shared else last, initial=""))
        for recording in recordings
    ]
    for key in stock["samples"]:
        if all(key in reference["samples"] for reference in references):
            samples = [recording["samples"][key] for recording in recordings]
            moments = {calls[sample["calls_before"]] for calls, sample in zip(last_shared_calls, samples, strict=True)}
            if len(moments) == 1 and not _is_later_iteration(*samples):
                yield key


def _is_later_iteration(stock: Sample, first: Sample, second: Sample) -> bool:
    shown = {path: stock["values"][path][0] for path, _ in stable_values(first, second) if path in stock["values"]}

    def agrees(values: dict[str, list[str]]) -> bool:
        return all(text in values.get(path, []) for path, text in shown.items())

    return not agrees(first["values"]) and any(map(agrees, first["repeats"]))


def stable_values(first: Sample, second: Sample) -> Iterator[tuple[str, list[str]]]:
    """What differs between the two references is not initialised, or depends on an address or on the time."""
    dead = {_variable(path) for path, values in first["values"].items() if _is_impossible(path, values[0])}
    for path, values in first["values"].items():
        if second["values"].get(path) == values and _variable(path) not in dead and not _is_past_an_end(path, first):
            yield path, values


def _is_impossible(path: str, text: str) -> bool:
    """A wild pointer, or a null one in Rust's `NonNull`, marks a dead variable, such as one that was moved from."""
    is_null = text == "0x0" and path.endswith(".pointer")
    return not path.startswith("*") and (is_null or WILD_POINTER.fullmatch(text) is not None)


def _is_past_an_end(path: str, sample: Sample) -> bool:
    """What lies behind the end of a range, or behind an empty slice, belongs to something else."""
    slice_path, is_slice, _ = path.partition(".data_ptr")
    is_empty = bool(is_slice) and "0" in sample["values"].get(f"{slice_path[1:]}.length", [])
    return path.startswith("*") and (is_empty or END_POINTER.search(path) is not None)


def _variable(path: str) -> str:
    return re.split(r"[.\[]", path.lstrip("*"))[0]
