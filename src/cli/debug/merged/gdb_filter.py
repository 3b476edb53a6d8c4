"""Has gdb's `backtrace` show which of several merged calls a frame is in."""

import re
from collections.abc import Iterator
from typing import Any

import gdb
from backtrace import MAX_FRAMES, REGISTERS, Frame, Place, ask_lines, spelled
from gdb.FrameDecorator import FrameDecorator


class MergedFrame(FrameDecorator):
    def __init__(self, base: gdb.Frame | FrameDecorator, places: list[Place]) -> None:
        super().__init__(base)
        self.places = places

    def filename(self) -> str:
        return spelled(self.places) if len(self.places) > 1 else spelled(self.places).rpartition(":")[0]

    def line(self) -> int | None:
        return None if len(self.places) > 1 else self.places[0][1]


class MergedCalls:
    name, priority, enabled = "dbgkeep-merged-calls", 10, True

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        try:
            lines = ask_lines(self.machine_frames(), self.read)
        except (gdb.error, ValueError):
            lines = {}
        for frame in frames:
            own = frame.inferior_frame()
            places = lines.get(own.level())
            is_shown = places and len(places) == 1 and places[0][1] == own.find_sal().line
            yield MergedFrame(frame, places) if places and not is_shown else frame

    @staticmethod
    def read(address: int, size: int) -> bytes:
        try:
            return bytes(gdb.selected_inferior().read_memory(address, size))
        except gdb.error:
            return b""

    @staticmethod
    def register(frame: gdb.Frame, name: str) -> int | None:
        try:
            return int(frame.read_register(name)) % (1 << 64)
        except gdb.error:
            return None

    def machine_frames(self) -> list[Frame]:
        listing = gdb.execute("info files", to_string=True) or ""
        texts = re.findall(r"(0x\w+) - (0x\w+) is \.text(?: in (.*))?$", listing, re.MULTILINE)
        frames: list[Frame] = []
        numbers: list[int] = []
        is_calling = False
        frame: gdb.Frame | None = gdb.newest_frame()
        while frame is not None and frame.level() < MAX_FRAMES:
            numbers.insert(0, frame.level())
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                pc, main = frame.pc(), gdb.selected_inferior().progspace.filename or ""
                files = [
                    (path or main, int(start, 16))
                    for start, end, path in texts
                    if int(start, 16) < pc + 1 <= int(end, 16) + 1
                ]
                registers = [self.register(frame, name) for name in REGISTERS]
                frames.append(
                    Frame(files[0] if files and frame.function() else None, pc, is_calling, registers, numbers)
                )
                is_calling = frame.type() == gdb.NORMAL_FRAME
            if frame.type() != gdb.INLINE_FRAME:
                numbers = []
            frame = frame.older()
        return frames


gdb.frame_filters[MergedCalls.name] = MergedCalls()
