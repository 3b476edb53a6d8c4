"""Programs as they ship: built by CMake or cargo without dbgkeep, and then given to `dbgkeep repair`."""

import json
import re
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from builds import Builds
from cache import BenchError, digest, once, run
from programs import Cargo, Clang, Program

CLANG_FLAGS = {
    "plain": "",
    "thin": "-flto=thin",
    "full": "-flto",
    "split": "-gsplit-dwarf",
    "shared": "-fPIC",
}
CARGO_SETTINGS = {
    "plain": {},
    "thin": {"LTO": "thin"},
    "full": {"LTO": "fat"},
    "split": {"SPLIT_DEBUGINFO": "packed"},
    # The dev profile's own settings. Its checks stay off, as they are in the reference.
    "dev": {"OPT_LEVEL": "1", "INCREMENTAL": "true", "CODEGEN_UNITS": "256"},
}
SHAPES = sorted(CLANG_FLAGS.keys() | CARGO_SETTINGS.keys())
# With this and the C library's start-up code, a shared library runs by itself.
INTERPRETER = 'const char interpreter[] __attribute__((section(".interp"), used)) = "/lib64/ld-linux-x86-64.so.2";\n'


def has_shape(program: Program, shape: str) -> bool:
    if isinstance(program.recipe, Cargo):
        return shape in CARGO_SETTINGS
    return isinstance(program.recipe, Clang) and shape in CLANG_FLAGS


class ShippedBuilds(Builds):
    def __init__(self, program: Program, cache: Path, jobs: int, shape: str) -> None:
        super().__init__(program, cache, jobs)
        self.shape = shape
        self.build_folder = self.folder / f"stock-{shape}"

    def stock(self) -> Path:
        return once(self.build_folder, self._make_stock) / "program"

    def repaired(self, dbgkeep: Path) -> Path:
        stock = self.stock()

        def make(folder: Path) -> None:
            with tempfile.TemporaryDirectory() as cache:
                build = ["--", *self._cargo()] if isinstance(self.program.recipe, Cargo) else []
                command = [
                    str(dbgkeep),
                    "repair",
                    str(stock),
                    f"--output={folder / 'program'}",
                    "--format=json",
                    *build,
                ]
                seconds, printed = _timed(command, self.source, {**self._settings(), "DBGKEEP_CACHE_DIR": cache})
            summary = {**json.loads(printed), "seconds": seconds}
            summary["new_errors"] = sorted(_errors(folder / "program") - _errors(stock))
            (folder / "summary.json").write_text(json.dumps(summary))

        return once(self.folder / f"repaired-{self.shape}-{digest([dbgkeep])}", make) / "program"

    def summary(self, dbgkeep: Path) -> str:
        summary = json.loads(self.repaired(dbgkeep).with_name("summary.json").read_text())
        functions, build_seconds = summary["functions"], float((self.build_folder / "seconds").read_text())
        return (
            f"repaired {functions - summary['skipped_functions']} of {functions} functions "
            f"in {summary['seconds'] / build_seconds:.2f} of the build's {build_seconds:.1f} s of processor time; "
            f"new in llvm-dwarfdump --verify: {summary['new_errors'] or 'nothing'}"
        )

    def _settings(self) -> Mapping[str, str]:
        settings = {"CODEGEN_UNITS": "16", **CARGO_SETTINGS.get(self.shape, {})}
        return {f"CARGO_PROFILE_RELEASE_{name}": value for name, value in settings.items()}

    def _cargo(self) -> list[str]:
        assert isinstance(self.program.recipe, Cargo)
        target = f"--target-dir={self.build_folder / 'target'}"
        return ["cargo", "build", "--locked", "--release", f"--package={self.program.recipe.package}", target]

    def _make_stock(self, folder: Path) -> None:
        recipe = self.program.recipe
        if isinstance(recipe, Cargo):
            seconds, _ = _timed([*self._cargo(), f"--jobs={self.jobs}"], self.source, self._settings())
            for suffix in ("", ".dwp"):
                if (made := folder / "target/release" / f"{recipe.package}{suffix}").exists():
                    shutil.copy2(made, folder / f"program{suffix}")
        elif isinstance(recipe, Clang):
            self._configure(recipe, folder)
            seconds, _ = _timed(["cmake", "--build", folder, f"--parallel={self.jobs}"], folder, {})
        else:
            raise BenchError(f"{self.program.name} has no build system")
        (folder / "seconds").write_text(str(seconds))

    def _configure(self, recipe: Clang, folder: Path) -> None:
        language = "C" if recipe.main.suffix == ".c" else "CXX"
        files, link_options, kind = recipe.files(self.source), "-fuse-ld=lld", "executable(program"
        if self.shape == "shared":
            (interpreter := folder / f"interpreter{recipe.main.suffix}").write_text(INTERPRETER)
            files.append(interpreter)
            start = run([recipe.compiler(), "-print-file-name=Scrt1.o"]).strip()
            link_options, kind = f"-Wl,-e,_start {start}", "library(program SHARED"
        flags = (re.sub("^-I", f"-I{self.source}/", flag) for flag in recipe.flags)
        (folder / "CMakeLists.txt").write_text(
            f"cmake_minimum_required(VERSION 3.20)\nproject(program {language})\n"
            f"add_{kind} {_quoted(files)})\n"
            f"target_compile_options(program PRIVATE {_quoted(list(flags))})\n"
            f"target_link_options(program PRIVATE {link_options})\n"
            'target_link_libraries(program m)\nset_target_properties(program PROPERTIES PREFIX "" SUFFIX "")\n'
        )
        settings = {
            f"CMAKE_{language}_COMPILER": recipe.compiler(),
            f"CMAKE_{language}_FLAGS": f"-g -O2 -w {CLANG_FLAGS[self.shape]}",
            "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
        }
        run(["cmake", ".", *(f"-D{name}={value}" for name, value in settings.items())], folder)


def _quoted(words: Sequence[str | Path]) -> str:
    return " ".join(f"[=[{word}]=]" for word in words)


def _timed(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str]) -> tuple[float, str]:
    """The processor time of a command, and what it prints."""

    def clock() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = clock()
    printed = run(command, folder, variables)
    return clock() - start, printed


def _errors(executable: Path) -> set[str]:
    """The kinds of error that the verifier finds, without their numbers and names."""
    command = ["llvm-dwarfdump-22", "--verify", str(executable)]
    printed = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    return {re.sub(r"0x\w+|\d+", "N", line) for line in printed.splitlines() if line.startswith("error: ")}
