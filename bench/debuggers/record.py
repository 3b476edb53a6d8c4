"""Has a debugger record each build of a program. Recordings are kept in the cache, beside their builds."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from builds import Builds
from cache import BenchError, digest, once, run
from formats import Line, Recording, Request, anchor_of, is_own
from pairing import paired_samples
from plan import Executable

HERE = Path(__file__).resolve().parent
MOST_LINES = 1200
MOST_STARTS_OF_A_LINE = 16
HITS = 6
# The reference also calls an anchor where the optimised build has inlined it.
HITS_IN_THE_REFERENCE = 20
MOST_CRASHES = 20
SECONDS = 3600


@dataclass(frozen=True)
class Debugger:
    path: str
    is_lldb: bool
    version: str

    @staticmethod
    def at(path: str) -> "Debugger":
        banner = run([path, "--version"]).partition("\n")[0]
        version = re.findall(r"\d+(?:\.\d+)+", banner)
        if not version or not re.search("gdb|lldb", banner):
            raise BenchError(f"{path} is neither gdb nor lldb")
        return Debugger(path, "lldb" in banner, version[-1])

    @property
    def name(self) -> str:
        return f"{'lldb' if self.is_lldb else 'gdb'}-{self.version}"

    def script(self) -> str:
        return "in_lldb" if self.is_lldb else "in_gdb"

    def command(self, executable: str) -> list[str]:
        load = "import os, sys; sys.dont_write_bytecode = True; sys.path.insert(0, os.environ['BENCH_SCRIPTS'])"
        if self.is_lldb:
            script = f"script {load}; import in_lldb; in_lldb.main(lldb.debugger)"
            settings = ["-O", "settings set symbols.enable-external-lookup false"]
            return [self.path, "--no-lldbinit", "--batch", *settings, "-o", script, executable]
        settings = ["-iex", "set auto-load off", "-iex", "set debug-file-directory"]
        return [
            self.path,
            "-nx",
            "-batch",
            *settings,
            "-ex",
            f"python {load}; import in_gdb; in_gdb.main()",
            executable,
        ]


class Recorder:
    """The stock build is recorded first. What it reaches is then asked of the others, which makes them cheap."""

    def __init__(self, builds: Builds, debugger: Debugger) -> None:
        self.builds, self.debugger = builds, debugger
        scripts = [debugger.script(), "formats", "pairing", "plan", "record", "scalars", "session"]
        self.name = f"{debugger.name}-{digest(HERE / f'{script}.py' for script in scripts)}"

    @cached_property
    def stock(self) -> Recording:
        return self._recording(self.builds.stock(), "stock")

    @cached_property
    def tail_calls(self) -> list[str]:
        return Executable(self.builds.stock()).tail_calls()

    @cached_property
    def references(self) -> tuple[Recording, Recording]:
        first, second = self.builds.references()
        return self._recording(first, "reference"), self._recording(second, "disturbed")

    @cached_property
    def paired(self) -> Recording:
        """The stock build's samples that the references have too, and the calls at which they were taken."""
        samples = {key: self.stock["samples"][key] for key in paired_samples(self.references, self.stock)}
        at_calls = (sample for sample in samples.values() if not is_own(sample["stop"]))
        calls = [self.stock["calls"][sample["calls_before"]] for sample in at_calls]
        return {**self.stock, "calls": calls, "samples": samples}

    def repaired(self, dbgkeep: Path) -> Recording:
        return self._recording(self.builds.repaired(dbgkeep), "repaired")

    def _recording(self, executable: Path, role: str) -> Recording:
        def make(folder: Path) -> None:
            self._run(self._request(Executable(executable), role), folder)

        folder = once(executable.parent / f"{role}-in-{self.name}", make)
        recording: Recording = json.loads((folder / "recording.json").read_text())
        return recording

    def _request(self, executable: Executable, role: str) -> Request:
        is_reference = role in ("reference", "disturbed")
        all_lines = executable.lines()
        stock: Recording = {"calls": [], "samples": {}, "places": {}}
        if role != "stock":
            stock = self.stock if is_reference else self.paired
        shown = {sample["stop"]: sample["values"] for sample in stock["samples"].values() if not sample["is_backtrace"]}
        if role == "stock":
            reference = Executable(self.builds.references()[0])
            anchors = sorted(executable.functions.keys() & reference.functions.keys())
            shared = all_lines.keys() & reference.lines().keys()
            places = [place for place in shared if len(all_lines[place]["starts"]) <= MOST_STARTS_OF_A_LINE]
            places = sorted(places, key=lambda place: (digest([os.path.basename(place)]), place))[:MOST_LINES]
        else:
            anchors = sorted(set(map(anchor_of, stock["calls"])) & executable.functions.keys())
            places = sorted({sample["stop"] for sample in stock["samples"].values()})
        lines: dict[str, Line] = {
            place: {
                "starts": all_lines[place]["starts"],
                "later": all_lines[place]["later"] if is_reference else [],
                "shown": shown.get(place, {}) if is_reference else {},
            }
            for place in places
            if place in all_lines
        }
        return {
            "command": [str(executable.path), *self.builds.program.arguments],
            "main": executable.functions["main"][0],
            "is_reference": is_reference,
            "is_disturbed": role == "disturbed",
            "anchors": {anchor: executable.functions[anchor] for anchor in anchors},
            "hits": HITS_IN_THE_REFERENCE if is_reference else HITS,
            "lines": lines,
            "tail_calls": self.tail_calls,
            "wanted_calls": None if role == "stock" else stock["calls"],
            "wanted_samples": list(stock["samples"]),
            "places": {} if is_reference else stock["places"],
            "fatal": [],
        }

    def _run(self, request: Request, folder: Path) -> None:
        """If a variable kills the debugger, runs it again without that variable."""
        variables = {"BENCH_SCRIPTS": str(HERE), "BENCH_SESSION": str(folder), "DEBUGINFOD_URLS": ""}
        marker = folder / "reading"
        while len(request["fatal"]) <= MOST_CRASHES:
            (folder / "request.json").write_text(json.dumps(request))
            marker.write_text("")
            with open(folder / "log", "w") as log:
                status = subprocess.run(
                    self.debugger.command(request["command"][0]),
                    cwd=self.builds.source,
                    env={**os.environ, **variables},
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    timeout=SECONDS,
                    check=False,
                ).returncode
            if (folder / "recording.json").exists():
                return
            fatal = marker.read_text().partition("\n")[0]
            if status >= 0 or not fatal:
                break
            request["fatal"].append(fatal)
        raise BenchError(f"{self.debugger.name} did not finish; see {folder / 'log'}")
