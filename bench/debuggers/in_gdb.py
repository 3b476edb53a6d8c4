"""Runs inside gdb. Values are the text that gdb prints."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import gdb

from formats import CRASH
from scalars import MOST_ELEMENTS, NOTHING, Scalar, Value, shown_scalars
from session import Frame, Reading, Stop, Variable, pointer_text, record

NUMBERS = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_FLT)
POINTERS = (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
# Ways of saying that there is no value, as opposed to failing on one.
ABSENT = re.compile(r"optimized out|not saved|not available|entry_value|more than max-value-size")
SETTINGS = [
    "set pagination off",
    "set confirm off",
    "set width 0",
    "set breakpoint always-inserted on",
    "set displaced-stepping off",
    "set print thread-events off",
    "set print elements 4",
    "set print frame-info location",
    # An internal error then interrupts the command, where it would end gdb.
    "maint set internal-error quit no",
    "maint set internal-error corefile no",
    "maint set internal-error backtrace off",
]


class Gdb:
    def __init__(self) -> None:
        self.breakpoints: dict[int, gdb.Breakpoint] = {}
        self.is_signalled = False
        gdb.events.stop.connect(self._on_stop)

    def _on_stop(self, event: gdb.StopEvent) -> None:
        self.is_signalled = isinstance(event, gdb.SignalEvent)

    def start(self, command: list[str], is_disturbed: bool) -> int:
        for setting in SETTINGS:
            gdb.execute(setting)
        if is_disturbed:
            gdb.execute("set disable-randomization off")
            gdb.execute("set environment MALLOC_PERTURB_ 165")
        gdb.execute(f"starti {shlex.join(command[1:])}", to_string=True)
        return gdb.selected_inferior().pid

    def insert(self, address: int) -> None:
        # Not internal: at those, gdb hides the inlined frames that begin there.
        self.breakpoints[address] = gdb.Breakpoint(f"*{address:#x}")
        self.breakpoints[address].silent = True

    def remove(self, address: int) -> None:
        self.breakpoints.pop(address).delete()

    def resume(self) -> list[Stop] | None:
        gdb.execute("continue", to_string=True)
        if not gdb.selected_inferior().pid:
            return None
        frame = gdb.newest_frame()
        return [] if self.is_signalled else [Stop(frame.pc(), int(frame.read_register("rsp")), self._frames(frame))]

    def is_readable(self, address: int) -> bool:
        try:
            gdb.selected_inferior().read_memory(address, 1)
        except gdb.MemoryError:
            return False
        return True

    def write(self, address: int, data: bytes) -> None:
        with suppress(gdb.MemoryError):
            gdb.selected_inferior().write_memory(address, data)

    def _frames(self, frame: gdb.Frame | None) -> Iterator[Frame]:
        while frame:
            position = frame.find_sal()
            place = f"{os.path.normpath(position.symtab.fullname())}:{position.line}" if position.symtab else ""
            is_inlined = frame.type() == gdb.INLINE_FRAME
            yield Frame(frame.pc(), place, is_inlined, partial(_function, frame), partial(self._variables, frame))
            frame = frame.older()

    def _variables(self, frame: gdb.Frame) -> Iterator[Variable]:
        try:
            block: gdb.Block | None = frame.block()
        except RuntimeError:
            return
        while block:
            for symbol in block:
                if _is_local(symbol):
                    yield Variable(symbol.name, symbol.line, symbol.is_argument, partial(self._read, symbol, frame))
            block = None if block.function else block.superblock

    def _read(self, symbol: gdb.Symbol, frame: gdb.Frame, path: str) -> Reading:
        try:
            # gdb follows an implicit pointer in the selected frame.
            frame.select()
            value = symbol.value(frame)
            if _is_wholly_optimized_out(value):
                return Reading()
            # Printing all of it, as `info locals` does, is what makes gdb fail.
            text = value.format_string(deref_refs=False)
            if text == "<optimized out>":
                return Reading()
            error = re.search(r"<error reading variable[^>]*>", text)
            if error and not ABSENT.search(error[0]):
                return Reading(error=error[0])
            values = shown_scalars(GdbValue(self, value, symbol.type or value.type), path)
            return Reading(values, _borrowed_entry_value(symbol, frame))
        except gdb.error as error:
            return Reading(error=None if ABSENT.search(str(error)) else str(error))
        except KeyboardInterrupt:
            return Reading(error=f"{CRASH}an internal error of gdb")


def _is_local(symbol: gdb.Symbol) -> bool:
    """To gdb, a variable with `DW_AT_const_value` is a constant, as an enumerator is."""
    if symbol.addr_class in (gdb.SYMBOL_LOC_CONST, gdb.SYMBOL_LOC_CONST_BYTES):
        is_enum = symbol.type is not None and symbol.type.code == gdb.TYPE_CODE_ENUM
        return not (is_enum and symbol.type and any(field.name == symbol.name for field in symbol.type.fields()))
    return symbol.is_argument or (symbol.is_variable and symbol.addr_class != gdb.SYMBOL_LOC_STATIC)


def _is_wholly_optimized_out(value: gdb.Value) -> bool:
    """gdb's commands check this first. Its Python does not, and reads the tag of an enum inside as 0."""
    size = value.type.sizeof
    if value.type.code != gdb.TYPE_CODE_STRUCT or size == 0 or not value.is_optimized_out:
        return False
    data = value.cast(gdb.selected_inferior().architecture().integer_type(8).array(size - 1))
    return all(data[index].is_optimized_out for index in range(size))


def _function(frame: gdb.Frame) -> str:
    return frame.name() or "?"


def _borrowed_entry_value(symbol: gdb.Symbol, frame: gdb.Frame) -> str | None:
    """In an inlined frame, gdb takes `x@entry` from the entry of the outer function, where there is no `x`."""
    if not symbol.is_argument or frame.type() != gdb.INLINE_FRAME:
        return None
    shown = re.search(rf"[( ]{re.escape(symbol.name)}@entry=([^,)]*)", gdb.execute("frame", to_string=True))
    outer: gdb.Frame | None = frame
    while outer and outer.type() == gdb.INLINE_FRAME:
        outer = outer.older()
    if not shown or not outer or _entry(outer) == _entry(frame):
        return None
    return f"`{symbol.name}@entry` shows an argument of the outer function"


def _entry(frame: gdb.Frame) -> int:
    block = frame.block()
    while not block.function and block.superblock:
        block = block.superblock
    return block.start


class GdbValue:
    """`declared` is the type before gdb has narrowed an enum to one variant."""

    def __init__(self, debugger: Gdb, value: gdb.Value, declared: gdb.Type) -> None:
        self.debugger, self.value, self.type = debugger, value, declared.strip_typedefs()
        self.fields = self.type.fields() if self.type.code == gdb.TYPE_CODE_STRUCT else []
        self.is_enum = self.type.dynamic and any(field.artificial for field in self.fields)
        self.variant: str | None = None

    def scalar(self, path: str) -> Scalar | None:
        if self.is_enum:
            text = self._text(max_depth=1) or ""
            variant = re.match(r"::(\w+)", text.removeprefix(self.type.name or ""))
            self.variant = variant[1] if variant else None
            return Scalar(f"{path}.(variant)", self.variant)
        if self.type.code in NUMBERS:
            text = self._text() or "<"
            return Scalar(path, None if text.startswith("<") else text)
        return self._pointer(path) if self.type.code in POINTERS else None

    def _pointer(self, path: str) -> Scalar:
        text = self._text(deref_refs=False) or ""
        address = re.match(r"@?(0x[0-9a-f]+)", text)
        if not address and not text.startswith("<synthetic pointer>"):
            return Scalar(path, None, NOTHING)
        shown = pointer_text(self.debugger, int(address[1], 16)) if address else "a valid pointer"
        try:
            target = self.value.referenced_value()
        except (gdb.error, KeyboardInterrupt):
            # gdb 13 calls a missing last piece a synthetic pointer, and has an internal error if it is followed.
            return Scalar(path, shown if address else None, NOTHING)
        if not address and _is_wholly_optimized_out(target):
            return Scalar(path, shown, NOTHING)
        return Scalar(path, shown, GdbValue(self.debugger, target, self.type.target()))

    def _text(self, **options: int) -> str | None:
        try:
            return self.value.format_string(**options)  # type: ignore[arg-type]
        except gdb.error:
            return None

    def parts(self) -> Iterator[tuple[str, Value]]:
        if self.type.code == gdb.TYPE_CODE_ARRAY and not self.type.dynamic:
            for index in range(min(MOST_ELEMENTS, self.type.range()[1] + 1)):
                yield f"[{index}]", self._part(index, self.type.target())
        for field in self.fields:
            is_member = field.name and field.type and hasattr(field, "bitpos") and not field.artificial
            if is_member and field.type and (not self.is_enum or field.name == self.variant):
                yield f".{field.name}", self._part(field.name if self.type.dynamic else field, field.type)

    def _part(self, key: int | str | gdb.Field | None, declared: gdb.Type) -> Value:
        try:
            return GdbValue(self.debugger, self.value[key], declared) if key is not None else NOTHING
        except gdb.error:
            return NOTHING


def main() -> None:
    record(Gdb())
