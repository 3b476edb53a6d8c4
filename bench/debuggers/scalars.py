"""Takes a variable apart into scalars, in the same way in every debugger."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

MOST_SCALARS = 8
MOST_POINTERS_FOLLOWED = 2
MOST_SCALARS_BEHIND_A_POINTER = 3
MOST_ELEMENTS = 2
DEEPEST_FIELD = 8


@dataclass
class Scalar:
    path: str
    # None if the debugger does not show it.
    text: str | None
    target: "Value | None" = None


class Value(Protocol):
    def scalar(self, path: str) -> Scalar | None:
        """The number, pointer or enum tag that the debugger shows. None for a plain aggregate."""

    def parts(self) -> Iterator[tuple[str, "Value"]]:
        """The fields or elements, each with what it adds to the path. For an enum, those of the variant shown."""


class Nothing:
    """A value that cannot be read."""

    def scalar(self, path: str) -> Scalar | None:
        return None

    def parts(self) -> Iterator[tuple[str, Value]]:
        return iter(())


NOTHING = Nothing()


def shown_scalars(value: Value, path: str) -> dict[str, str]:
    """Scalars that are not shown count towards the limits too, so that every build lists the same ones."""
    scalars = list(islice(_walk(value, path, 0), MOST_SCALARS))
    for pointer in [scalar for scalar in scalars if scalar.target][:MOST_POINTERS_FOLLOWED]:
        assert pointer.target
        scalars += islice(_walk(pointer.target, f"*{pointer.path}", 0), MOST_SCALARS_BEHIND_A_POINTER)
    return {scalar.path: scalar.text for scalar in scalars if scalar.text is not None}


def _walk(value: Value, path: str, depth: int) -> Iterator[Scalar]:
    if scalar := value.scalar(path):
        yield scalar
    if depth < DEEPEST_FIELD:
        for suffix, part in value.parts():
            yield from _walk(part, path + suffix, depth + 1)
