"""The programs, and how each is built."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path

from cache import run
from sources import InCrate, InDebian

INPUTS = Path(__file__).resolve().parent.parent / "inputs"
# An object that was left unrepaired must not pass for one in which nothing went wrong.
STRICT = {"DBGKEEP_CC_STRICT": "1"}


class Build(Enum):
    """A build's name, which is also that of its folder."""

    REFERENCE = "reference"
    # Differs from the reference wherever a variable is not initialised.
    SECOND_REFERENCE = "second-reference"
    OPTIMISED = "optimised"


@dataclass(frozen=True)
class Clang:
    """C or C++: a main file of ours, compiled with the files of a library."""

    main: Path
    library: InCrate | InDebian | None = None
    patterns: Sequence[str] = ()
    flags: Sequence[str] = ()
    data: Sequence[Path] = ()

    def inputs(self) -> list[Path]:
        return [self.main, *self.data]

    def compiler(self) -> str:
        return "clang-22" if self.main.suffix == ".c" else "clang++-22"

    def files(self, source: Path) -> list[Path]:
        library = (file for pattern in self.patterns for file in sorted((source / "library").glob(pattern)))
        return [source / self.main.name, *library]

    def fetch(self, source: Path) -> None:
        for file in self.inputs():
            shutil.copy(file, source)
        if self.library:
            self.library.fetch(source / "library")

    def build(self, build: Build, launcher: Sequence[str], source: Path, output: Path, jobs: int) -> None:
        level = {
            Build.REFERENCE: ["-O0", "-ftrivial-auto-var-init=zero"],
            Build.SECOND_REFERENCE: ["-O0", "-ftrivial-auto-var-init=pattern"],
            Build.OPTIMISED: ["-O2"],
        }[build]
        files = self.files(source)
        objects = [output.with_name(f"{file.stem}.o") for file in files]
        command = [*launcher, self.compiler(), "-g", "-w", *level, *self.flags, "-c"]
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(lambda file, made: run([*command, file, "-o", made], source, STRICT), files, objects))
        run([self.compiler(), *objects, "-lm", "-o", output])


@dataclass(frozen=True)
class Rustc:
    main: Path

    def inputs(self) -> list[Path]:
        return [self.main]

    def compiler(self) -> str:
        return "rustc"

    def fetch(self, source: Path) -> None:
        shutil.copy(self.main, source)

    def build(self, build: Build, launcher: Sequence[str], source: Path, output: Path, jobs: int) -> None:
        level = "-Copt-level=3" if build == Build.OPTIMISED else "-Cdebug-assertions=off"
        flags = ["--edition=2021", "--crate-name=program", "-Awarnings", "-g", "-Ccodegen-units=1", level]
        run([*launcher, "rustc", *flags, source / self.main.name, "-o", output], source, STRICT)


@dataclass(frozen=True)
class Cargo:
    """A package of `inputs/workspace`."""

    package: str

    def inputs(self) -> list[Path]:
        return [INPUTS / "workspace"]

    def compiler(self) -> str:
        return "rustc"

    def fetch(self, source: Path) -> None:
        shutil.copytree(INPUTS / "workspace", source, dirs_exist_ok=True)

    def build(self, build: Build, launcher: Sequence[str], source: Path, output: Path, jobs: int) -> None:
        profile = "release" if build == Build.OPTIMISED else "reference"
        target = output.with_name("target")
        command = ["cargo", "build", "--locked", f"--jobs={jobs}", f"--profile={profile}", f"--package={self.package}"]
        variables = {"RUSTC_WRAPPER": launcher[0] if launcher else "", "CARGO_INCREMENTAL": "0", **STRICT}
        run([*command, f"--target-dir={target}"], source, variables)
        os.link(target / profile / self.package, output)
        shutil.rmtree(target)


@dataclass(frozen=True)
class Program:
    name: str
    recipe: Clang | Rustc | Cargo
    arguments: Sequence[str] = ()
    # Nothing is tuned on a program that is held out, so its figures can be published.
    is_held_out: bool = field(default=False, kw_only=True)

    def with_clang_flags(self, flags: Sequence[str]) -> "Program":
        if not flags or not isinstance(self.recipe, Clang):
            return self
        return replace(self, recipe=replace(self.recipe, flags=[*self.recipe.flags, *flags]))

    @staticmethod
    def of_file(file: Path) -> "Program":
        return Program(file.name, Rustc(file) if file.suffix == ".rs" else Clang(file))


# Without the last three, Lua's path through its own code depends on addresses and on the time.
LUA_FLAGS = ["-Ilibrary", "-DLUA_USE_LINUX", "-Dluai_makeseed(L)=7", "-DSTRCACHE_N=1", "-DSTRCACHE_M=2"]
# Its own build writes the version to a header.
LIBYAML_FLAGS = ["-Ilibrary/include", '-DYAML_VERSION_STRING="0"']
LIBYAML_FLAGS += [f"-DYAML_VERSION_{part}=0" for part in ("MAJOR", "MINOR", "PATCH")]
MUPARSER_FILES = ["src/muParser.cpp", "src/muParser[BCEI]*.cpp", "src/muParserTokenReader.cpp"]

PROGRAMS = [
    Program(
        "lua",
        Clang(
            INPUTS / "lua_main.c",
            InCrate("lua-src", "551.1.1", "lua-5.4.9"),
            ["*.c"],
            LUA_FLAGS,
            [INPUTS / "brief.lua"],
        ),
        ["brief.lua"],
    ),
    Program(
        "zlib", Clang(INPUTS / "zlib_main.c", InCrate("libz-sys", "1.1.33", "src/zlib"), ["[!g]*.c"], ["-Ilibrary"])
    ),
    Program("yaml-cpp", Clang(INPUTS / "yaml_main.cpp", InDebian("yaml-cpp"), ["src/*.cpp"], ["-Ilibrary/include"])),
    Program("semver", Cargo("versions")),
    Program("service", Cargo("service")),
    Program("lz4", Clang(INPUTS / "lz4_main.c", InCrate("lz4-sys", "1.11.1", "liblz4/lib"), ["*.c"], ["-Ilibrary"])),
    Program(
        "jsoncpp",
        Clang(INPUTS / "jsoncpp_main.cpp", InDebian("libjsoncpp"), ["src/lib_json/*.cpp"], ["-Ilibrary/include"]),
    ),
    Program("xml", Cargo("xml")),
    Program(
        "bzip2",
        Clang(
            INPUTS / "bzip2_main.c",
            InCrate("bzip2-sys", "0.1.13", "bzip2-1.0.8"),
            ["blocksort.c", "bzlib.c", "*compress.c", "huffman.c", "*table.c"],
            ["-Ilibrary", "-DBZ_NO_STDIO"],
        ),
    ),
    Program(
        "tinyxml2",
        Clang(INPUTS / "tinyxml2_main.cpp", InDebian("tinyxml2"), ["tinyxml2.cpp"], ["-Ilibrary"]),
    ),
    Program("tables", Cargo("tables")),
    Program("cjson", Clang(INPUTS / "cjson_main.c", InDebian("cjson"), ["cJSON*.c"], ["-Ilibrary"])),
    Program("pugixml", Clang(INPUTS / "pugixml_main.cpp", InDebian("pugixml"), ["src/*.cpp"], ["-Ilibrary/src"])),
    Program("markdown", Cargo("markdown")),
    Program(
        "libyaml", Clang(INPUTS / "libyaml_main.c", InDebian("libyaml"), ["src/*.c"], LIBYAML_FLAGS), is_held_out=True
    ),
    Program(
        "muparser",
        Clang(INPUTS / "muparser_main.cpp", InDebian("muparser"), MUPARSER_FILES, ["-Ilibrary/include"]),
        is_held_out=True,
    ),
    Program("patterns", Cargo("patterns"), is_held_out=True),
]
