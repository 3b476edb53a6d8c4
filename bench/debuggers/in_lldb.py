"""Runs inside lldb. Values are the text that lldb prints, without formatters."""

import os
import re
from collections.abc import Iterator
from functools import partial

import lldb

from scalars import MOST_ELEMENTS, NOTHING, Scalar, Value, shown_scalars
from session import Frame, Reading, Stop, Variable, pointer_text, record

# Ways of saying that there is no value, as opposed to failing on one.
ABSENT = re.compile(r"optimized out|not available|[Cc]ould not evaluate DW_OP_entry_value|empty constant data")
AGGREGATES = (lldb.eTypeClassStruct, lldb.eTypeClassClass)


class Lldb:
    def __init__(self, debugger: lldb.SBDebugger) -> None:
        debugger.SetAsync(False)
        self.target = debugger.GetSelectedTarget()
        self.breakpoints: dict[int, int] = {}

    def start(self, command: list[str], is_disturbed: bool) -> int:
        launch = lldb.SBLaunchInfo(command[1:])
        launch.SetLaunchFlags(lldb.eLaunchFlagStopAtEntry | (0 if is_disturbed else lldb.eLaunchFlagDisableASLR))
        launch.SetEnvironmentEntries(["MALLOC_PERTURB_=165"] if is_disturbed else [], True)
        error = lldb.SBError()
        self.process = self.target.Launch(launch, error)
        if error.Fail():
            raise RuntimeError(error.GetCString())
        return int(self.process.GetProcessID())

    def insert(self, address: int) -> None:
        self.breakpoints[address] = self.target.BreakpointCreateByAddress(address).GetID()

    def remove(self, address: int) -> None:
        self.target.BreakpointDelete(self.breakpoints.pop(address))

    def resume(self) -> list[Stop] | None:
        self.process.Continue()
        reasons = [(thread, thread.GetStopReason()) for thread in self.process]
        if self.process.GetState() != lldb.eStateStopped:
            return None
        stopped = [thread for thread, reason in reasons if reason == lldb.eStopReasonBreakpoint]
        return [Stop(thread.frame[0].GetPC(), thread.frame[0].GetSP(), self._frames(thread)) for thread in stopped]

    def is_readable(self, address: int) -> bool:
        error = lldb.SBError()
        self.process.ReadMemory(address, 1, error)
        return bool(error.Success())

    def write(self, address: int, data: bytes) -> None:
        self.process.WriteMemory(address, data, lldb.SBError())

    def _frames(self, thread: lldb.SBThread) -> Iterator[Frame]:
        level = 0
        while (frame := thread.GetFrameAtIndex(level)).IsValid():
            position = frame.GetLineEntry()
            file = position.GetFileSpec().fullpath
            place = f"{os.path.normpath(file)}:{position.GetLine()}" if file else ""
            yield Frame(frame.GetPC(), place, frame.IsInlined(), frame.GetFunctionName, partial(self._variables, frame))
            level += 1

    def _variables(self, frame: lldb.SBFrame) -> Iterator[Variable]:
        arguments, local_variables, statics, in_scope_only = True, True, False, True
        for value in frame.GetVariables(arguments, local_variables, statics, in_scope_only, lldb.eNoDynamicValues):
            if value.GetName():
                is_argument = value.GetValueType() == lldb.eValueTypeVariableArgument
                yield Variable(
                    value.GetName(), value.GetDeclaration().GetLine(), is_argument, partial(self._read, value)
                )

    def _read(self, value: lldb.SBValue, path: str) -> Reading:
        value = value.GetNonSyntheticValue()
        error = value.GetError().GetCString()
        if error:
            return Reading(error=None if ABSENT.search(error) or value.GetByteSize() == 0 else error)
        return Reading(shown_scalars(LldbValue(self, value), path))


class LldbValue:
    def __init__(self, debugger: Lldb, value: lldb.SBValue) -> None:
        self.debugger, self.value = debugger, value.GetNonSyntheticValue()
        self.kind = self.value.GetType().GetCanonicalType().GetTypeClass()
        self.variant: lldb.SBValue | None = None

    def scalar(self, path: str) -> Scalar | None:
        if self.kind in (lldb.eTypeClassBuiltin, lldb.eTypeClassEnumeration):
            return Scalar(path, self.value.GetValue()) if self.value.GetByteSize() else None
        if self.kind in (lldb.eTypeClassPointer, lldb.eTypeClassReference):
            text = self.value.GetValue()
            if not text:
                return Scalar(path, None, NOTHING)
            target = LldbValue(self.debugger, self.value.Dereference())
            return Scalar(path, pointer_text(self.debugger, int(text, 16)), target)
        if self.value.GetName() == "$variants$":
            self.variant = self._variant()
            return Scalar(f"{path}.(variant)", None if self.variant is None else _variant_name(self.variant))
        return None

    def _variant(self) -> lldb.SBValue | None:
        """lldb shows a Rust enum as a union of `$variant$TAG`. Picks the member that its reader would."""
        variants = {variant.GetName(): variant for variant in self.value}
        tags = (variant.GetChildMemberWithName("$discr$") for variant in variants.values())
        tag = next((tag for tag in tags if tag.IsValid()), None)
        if tag is not None and tag.GetValue() is None:
            return None
        number = 0 if tag is None else tag.GetValueAsUnsigned()
        # Some releases of lldb keep only 32 bits of the tag in the name.
        names = (f"$variant${number}", f"$variant${number & 0xFFFFFFFF}", "$variant$")
        return next((variants[name].GetChildMemberWithName("value") for name in names if name in variants), None)

    def parts(self) -> Iterator[tuple[str, Value]]:
        if self.variant is not None:
            yield f".{_variant_name(self.variant)}", LldbValue(self.debugger, self.variant)
        elif self.kind == lldb.eTypeClassArray:
            for index in range(self.value.GetNumChildren(MOST_ELEMENTS)):
                yield f"[{index}]", LldbValue(self.debugger, self.value.GetChildAtIndex(index))
        elif self.kind in AGGREGATES:
            for field in self.value:
                if name := field.GetName():
                    yield "" if name == "$variants$" else f".{name}", LldbValue(self.debugger, field)


def _variant_name(variant: lldb.SBValue) -> str:
    """`Some` for a `core::option::Option<u8>::Some<u8>:8`."""
    name, count = variant.GetType().GetName().replace("->", ""), 1
    while count:
        name, count = re.subn("<[^<>]*>", "", name)
    return str(name.rpartition("::")[2].partition(":")[0])


def main(debugger: lldb.SBDebugger) -> None:
    record(Lldb(debugger))
