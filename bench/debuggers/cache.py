"""Files that are made once and shared between runs, also between runs at the same time."""

import fcntl
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import environ
from pathlib import Path


class BenchError(Exception):
    """A step failed; the message says which, and why."""


def digest(parts: Iterable[str | Path]) -> str:
    """A short name for some strings and the contents of some files and folders."""
    state = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            state.update(part.encode() + b"\0")
            continue
        for file in sorted(part.rglob("*")) if part.is_dir() else [part]:
            if not file.is_dir():
                state.update(file.read_bytes())
    return state.hexdigest()[:10]


def once(folder: Path, make: Callable[[Path], None]) -> Path:
    """Has `make` fill `folder`, unless an earlier run finished doing so."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.parent / f".{folder.name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".done").exists():
            print(f"making {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make(folder)
            (folder / ".done").touch()
    return folder


def run(command: Sequence[str | Path], folder: Path | None = None, variables: Mapping[str, str] | None = None) -> str:
    """What a command prints. It must succeed."""
    try:
        result = subprocess.run(
            command,
            cwd=folder,
            env={**environ, **(variables or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
    if result.returncode != 0:
        raise BenchError(f"`{' '.join(map(str, command))}` exited with {result.returncode}:\n{result.stderr}")
    return result.stdout
