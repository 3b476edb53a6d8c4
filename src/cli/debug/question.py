"""What the commands for gdb and lldb share."""

import os
import subprocess


def ask(words: list[str], binary: str, address: int, is_return_address: bool, depth: int, options: list[str]) -> str:
    """Runs `dbgkeep why` for one frame. `words` are what the user typed after `why`."""
    if os.path.realpath(binary) == os.path.realpath(os.environ.get("DBGKEEP_COPY", "")):
        binary = os.environ["DBGKEEP_BINARY"]
    command = [os.environ.get("DBGKEEP", "dbgkeep"), "why", hex(address), "--binary", binary, "--inlined", str(depth)]
    command += ["--return-address"] * is_return_address + options
    if "DBGKEEP_BUILD" in os.environ and not {"-p", "--"} & set(words):
        command += ["-p", os.environ["DBGKEEP_BUILD"]]
    try:
        finished = subprocess.run(command + words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        return f"error: cannot run dbgkeep: {error}\n"
    return (finished.stdout + finished.stderr).decode(errors="replace")


def rust_support() -> str:
    """The folder with the printers for Rust's types, or an empty string."""
    try:
        root = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""
    folder = os.path.join(root.strip(), "lib", "rustlib", "etc")
    return folder if os.path.isdir(folder) else ""
