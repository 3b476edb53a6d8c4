"""Runs inside lldb: steps through functions."""

import json
import os
import re
from pathlib import Path

import lldb

MAX_STEPS = 60
MIN_STEPS = 4
OWN_CODE = re.compile(r"(?!/usr/|/rustc/|library/(std|core|alloc)/)")
TASK = json.loads(os.environ["LINES_TASK"])


def machine_frame(process: lldb.SBProcess) -> lldb.SBFrame:
    return next(frame for frame in process.GetSelectedThread() if not frame.IsInlined())


def break_at(target: lldb.SBTarget, symbols: dict[str, str]) -> dict[int, str]:
    module = target.GetModuleAtIndex(0)
    starts = {name: module.FindSymbol(symbol).GetStartAddress() for name, symbol in symbols.items()}
    return {
        target.BreakpointCreateBySBAddress(start).GetID(): name for name, start in starts.items() if start.IsValid()
    }


def start(target: lldb.SBTarget) -> lldb.SBProcess:
    launch = lldb.SBLaunchInfo(TASK["arguments"])
    launch.AddSuppressFileAction(1, False, True)
    return target.Launch(launch, lldb.SBError())


def steps(target: lldb.SBTarget) -> dict[str, list[int]]:
    """Each function needs a run of its own, since stepping would pass the first calls of others."""
    names, reached = break_at(target, TASK["functions"]), set()
    process = start(target)
    while process.GetState() == lldb.eStateStopped:
        for thread in (it for it in process if it.GetStopReason() == lldb.eStopReasonBreakpoint):
            file = next(it for it in thread if not it.IsInlined()).GetLineEntry().GetFileSpec().fullpath
            for index in range(0, thread.GetStopReasonDataCount(), 2):
                number = thread.GetStopReasonDataAtIndex(index)
                reached |= {names.get(number)} if file and OWN_CODE.match(file) else set()
                target.BreakpointDelete(number)
        process.Continue()
    found: dict[str, list[int]] = {}
    for name, symbol in TASK["functions"].items():
        if name in reached and len(found) < TASK["count"]:
            target.DeleteAllBreakpoints()
            break_at(target, {name: symbol})
            process = start(target)
            target.DeleteAllBreakpoints()
            lines: list[int] = []
            own = (machine_frame(process).GetCFA(), machine_frame(process).GetSymbol().GetName())
            while len(lines) < MAX_STEPS and process.GetState() == lldb.eStateStopped:
                frame = machine_frame(process)
                if (frame.GetCFA(), frame.GetSymbol().GetName()) != own:
                    break
                lines.append(frame.GetLineEntry().GetLine())
                process.GetSelectedThread().StepOver()
            process.Kill()
            found |= {name: lines} if len(lines) >= MIN_STEPS or len(TASK["functions"]) <= TASK["count"] else {}
    return found


def __lldb_init_module(debugger: lldb.SBDebugger, session: object) -> None:
    debugger.SetAsync(False)
    Path(TASK["output"]).write_text(json.dumps(steps(debugger.GetSelectedTarget())))
