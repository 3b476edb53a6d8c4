"""Adds `why` and `keep` to lldb, and the printers for Rust's types."""

import json
import os.path
import shlex

import lldb
from question import ask, rust_support


def why(
    debugger: lldb.SBDebugger,
    argument: str,
    context: lldb.SBExecutionContext,
    result: lldb.SBCommandReturnObject,
    session: object,
) -> None:
    """Say why a variable of the selected frame cannot be shown. Usage: why [VARIABLE] [OPTIONS of `dbgkeep why`]"""
    frame = context.GetFrame()
    if not frame.IsValid():
        result.SetError("there is no frame to ask about: run the program, or open a core")
        return
    thread, number = frame.GetThread(), frame.GetFrameID()
    callers = (thread.GetFrameAtIndex(index) for index in range(number, thread.GetNumFrames()))
    depth = next((count for count, caller in enumerate(callers) if not caller.IsInlined()), 0)
    callees = [thread.GetFrameAtIndex(index) for index in range(number)]
    concrete = [callee for callee in callees if not callee.IsInlined()]
    is_calling = bool(concrete) and concrete[-1].GetFunctionName() not in ("__restore_rt", "_sigtramp")
    # An inlined frame's own address is the start of its callee, and not where the code stands.
    address = thread.GetFrameAtIndex(concrete[-1].GetFrameID() + 1 if concrete else 0).GetPCAddress()
    variables = frame.GetVariables(True, True, True, False)
    options = [f"--{'unreadable' if it.GetError().Fail() else 'readable'}={it.name}" for it in variables if it.name]
    binary = address.GetModule().GetFileSpec().fullpath
    result.write(ask(shlex.split(argument), binary, address.GetFileAddress(), is_calling, depth, options))


def keep(
    debugger: lldb.SBDebugger,
    _argument: str,
    context: lldb.SBExecutionContext,
    result: lldb.SBCommandReturnObject,
    session: object,
) -> None:
    """Keep the values of all frames of this backtrace, from the next run on."""
    # lldb starts another server for each run, so only its own breakpoints outlive this one.
    own = context.target.FindModule(context.target.GetExecutable())
    symbols = (it.GetSymbol() for it in context.thread if it.GetModule() == own and it.GetFunction())
    entries = {it.GetStartAddress().GetFileAddress() for it in symbols}
    for entry in entries:
        context.target.BreakpointCreateBySBAddress(own.ResolveFileAddress(entry)).SetIgnoreCount(2**31 - 1)
    result.write(f"dbgkeep: the next run keeps the values of {len(entries)} functions of this backtrace\n")


lldb.debugger.HandleCommand("command script add --overwrite -f dbgkeep.why why")
if "DBGKEEP_COPY" in os.environ:
    # A first breakpoint waits for a compile.
    lldb.debugger.HandleCommand("settings set plugin.process.gdb-remote.packet-timeout 3600")
    # Around an object that only the source has, there may be bytes that cannot be read.
    lldb.debugger.HandleCommand("settings set target.process.disable-memory-cache true")
    lldb.debugger.HandleCommand("command script add --overwrite -f dbgkeep.keep keep")
if rust_folder := rust_support():
    for verb, name in (("command script import", "lldb_lookup.py"), ("command source -s true", "lldb_commands")):
        if os.path.exists(path := os.path.join(rust_folder, name)):
            lldb.debugger.HandleCommand(f"{verb} {json.dumps(path, ensure_ascii=False)}")
