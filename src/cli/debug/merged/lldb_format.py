"""Has lldb's backtraces say which of several merged calls a frame is in."""

import lldb
from backtrace import MAX_FRAMES, REGISTERS, Frame, Place, ask_lines, spelled

# For the latest stop and thread.
known_lines: dict[tuple[int, int, int], dict[int, list[Place]]] = {}


def machine_frames(thread: lldb.SBThread) -> list[Frame]:
    frames: list[Frame] = []
    numbers: list[int] = []
    is_calling, target = False, thread.GetProcess().GetTarget()
    for number in range(MAX_FRAMES):
        frame = thread.GetFrameAtIndex(number)
        if not frame.IsValid():
            break
        numbers.insert(0, number)
        if frame.IsInlined():
            continue
        if not frame.IsArtificial():
            # Only the innermost of the inlined frames has the address at which the code stands.
            innermost, module = thread.GetFrameAtIndex(numbers[-1]), frame.GetModule()
            file = (module.GetFileSpec().fullpath, module.FindSection(".text").GetLoadAddress(target))
            # For a calling frame only the text is right. It may go on with what the register points to.
            values = [frame.FindRegister(name).GetValue() for name in REGISTERS]
            registers = [int(it.split()[0], 16) if it else None for it in values]
            frames.append(
                Frame(file if frame.GetFunction() else None, innermost.GetPC(), is_calling, registers, numbers)
            )
            is_calling = frame.GetFunctionName() not in ("__restore_rt", "_sigtramp")
        numbers = []
    return frames


def merged_line(frame: lldb.SBFrame, session: object) -> str:
    if frame.GetFrameID() == 0 or frame.GetLineEntry().GetLine() != 0 or not frame.GetFunction():
        return ""
    thread = frame.GetThread()
    process = thread.GetProcess()
    key = (process.GetUniqueID(), process.GetStopID(True), thread.GetThreadID())
    if key not in known_lines:
        known_lines.clear()
        known_lines[key] = ask_lines(
            machine_frames(thread),
            lambda address, size: process.ReadMemory(address, size, lldb.SBError()) or b"",
        )
    places = known_lines[key].get(frame.GetFrameID())
    return f" [merged call at {spelled(places)}]" if places else ""


def extend_frame_format() -> None:
    name, addition = lldb.debugger.GetInstanceName(), "${script.frame:dbgkeep.merged_line}"
    old = (lldb.SBDebugger.GetInternalVariableValue("frame-format", name).GetStringAtIndex(0) or "").strip('"')
    if old.endswith("\\n") and addition not in old:
        lldb.SBDebugger.SetInternalVariable("frame-format", old.removesuffix("\\n") + addition + "\\n", name)


extend_frame_format()
