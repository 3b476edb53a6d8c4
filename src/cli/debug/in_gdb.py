"""Adds `why` and `keep` to gdb, and the printers for Rust's types."""

import os
import re
import socket
import subprocess
import sys
import tempfile

import gdb
from question import ask, rust_support


class Why(gdb.Command):
    """Say why a variable of the selected frame cannot be shown.

    Usage: why [VARIABLE] [OPTIONS of `dbgkeep why`]"""

    def __init__(self) -> None:
        super().__init__("why", gdb.COMMAND_DATA, gdb.COMPLETE_SYMBOL)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            frame = gdb.selected_frame()
        except gdb.error:
            raise gdb.GdbError("There is no frame to ask about: run the program, or open a core.") from None
        # A merged call has no line.
        function = frame.function()
        table = frame.find_sal().symtab or (function.symtab if function else None)
        if table is None:
            raise gdb.GdbError("This frame has no debug info: select another.")
        words = gdb.string_to_argv(argument)
        section, offset = self.section_offset(frame.pc())
        options = [f"--section={section}", *self.what_gdb_shows(frame, words)]
        binary = (table.objfile.owner or table.objfile).filename or ""
        gdb.write(ask(words, binary, offset, self.is_calling(frame), self.inlined_depth(frame), options))

    @staticmethod
    def section_offset(address: int) -> tuple[str, int]:
        """gdb's Python does not tell where a file was loaded, but its list of sections does."""
        listing = gdb.execute("info files", to_string=True) or ""
        for start, end, name in re.findall(r"(0x\w+) - (0x\w+) is (\S+)", listing):
            if int(start, 16) < address <= int(end, 16) + 1 and name.startswith((".text", ".init", ".fini")):
                return name, address - int(start, 16)
        raise gdb.GdbError("This frame's code is in no file that gdb knows.")

    @staticmethod
    def is_calling(frame: gdb.Frame) -> bool:
        newer = frame.newer()
        while newer is not None and newer.type() == gdb.INLINE_FRAME:
            newer = newer.newer()
        return newer is not None and newer.type() not in (gdb.SIGTRAMP_FRAME, gdb.DUMMY_FRAME)

    @staticmethod
    def inlined_depth(frame: gdb.Frame | None) -> int:
        depth = 0
        while frame is not None and frame.type() == gdb.INLINE_FRAME:
            depth, frame = depth + 1, frame.older()
        return depth

    @staticmethod
    def what_gdb_shows(frame: gdb.Frame, words: list[str]) -> list[str]:
        """Whether an entry value can be read depends on the caller, which only the debugger sees."""
        names = words[:1] if words and not words[0].startswith("-") else []
        block: gdb.Block | None = None if names else frame.block()
        while block is not None:
            names += [symbol.name for symbol in block if symbol.is_variable or symbol.is_argument]
            block = None if block.function else block.superblock
        found = []
        # Anything but a plain path could call a function of the program, or assign.
        for name in filter(re.compile(r"\**\w+(\.\w+|->\w+|\[\d+\])*").fullmatch, names):
            try:
                value = gdb.parse_and_eval(name)
                text = value.format_string(raw=True, deref_refs=False, static_members=False, max_elements=64)
            except gdb.error as error:
                text = f"<error reading variable: {error}>"
            failure = re.search("<error reading variable: (.*?)>", text)
            if re.search("<optimized out>|<synthetic pointer>|has been optimized out", text):
                found.append(f"--unreadable={name}")
            elif not failure:
                found.append(f"--readable={name}")
            # Behind a pointer, the program itself may have nothing to read.
            elif name.isidentifier():
                found += ["--failing", name, failure[1]]
        return found


class Keep(gdb.Command):
    """Keep the values of all frames of this backtrace, from the next run on.

    Usage: keep"""

    def __init__(self) -> None:
        super().__init__("keep", gdb.COMMAND_DATA, gdb.COMPLETE_NONE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if gdb.selected_thread() is None:
            raise gdb.GdbError("There is no backtrace to keep: run the program to its crash first.")
        # Reading a register has gdb name the selected thread to the target.
        gdb.execute("maintenance flush register-cache", to_string=True)
        gdb.newest_frame().read_register("rax").fetch_lazy()
        gdb.execute("monitor keep")


def connect() -> None:
    """Has dbgkeep run the program, as a remote target on a socket in a private folder."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        path = os.path.join(folder, "socket")
        listener.bind(path)
        listener.listen(1)
        server = [os.environ["DBGKEEP"], "gdbserver", f"--listening-fd={listener.fileno()}"]
        servers.append(subprocess.Popen(server, pass_fds=[listener.fileno()]))
        gdb.set_parameter("sysroot", "/")
        # A first breakpoint waits for a compile.
        gdb.execute("set remotetimeout 3600")
        gdb.execute(f"target extended-remote {path}", to_string=True)
    Keep()
    # Nothing in a core answers for kept values, so it needs the program's own debug info.
    gdb.execute("define hook-core-file\npython dbgkeep.use_original()\nend")


def use_original() -> None:
    quoted = re.sub(r"([\s'\"\\])", r"\\\1", os.environ["DBGKEEP_BINARY"])
    gdb.execute(f"with confirm off -- file {quoted}", to_string=True)


servers: list[subprocess.Popen[bytes]] = []
Why()
# A Rust program names the script that loads its printers, and gdb finds that once it may.
if rust_folder := rust_support():
    sys.path.append(rust_folder)
    gdb.set_parameter("directories", f"{rust_folder}:{gdb.parameter('directories')}")
    gdb.set_parameter("auto-load safe-path", f"{rust_folder}:{gdb.parameter('auto-load safe-path')}")
