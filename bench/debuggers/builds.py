"""The builds of one program, in the cache."""

import shutil
from pathlib import Path

from cache import BenchError, digest, once, run
from programs import Build, Clang, Program


class Builds:
    """Each method returns an executable, and builds it first if the cache does not have it."""

    def __init__(self, program: Program, cache: Path, jobs: int) -> None:
        self.program, self.jobs = program, jobs
        recipe = program.recipe
        settings = repr((recipe.library, recipe.patterns, recipe.flags)) if isinstance(recipe, Clang) else ""
        version = run([recipe.compiler(), "--version"])
        self.folder = cache / f"{program.name}-{digest([settings, version, *recipe.inputs()])}"
        self.source = once(self.folder / "source", recipe.fetch)

    def references(self) -> tuple[Path, Path]:
        first = self._build("reference", Build.REFERENCE, [])
        if not isinstance(self.program.recipe, Clang):
            return first, first
        return first, self._build("second-reference", Build.SECOND_REFERENCE, [])

    def stock(self) -> Path:
        return self._build("stock", Build.OPTIMISED, [])

    def repaired(self, dbgkeep: Path) -> Path:
        repaired = self._build(f"repaired-{digest([dbgkeep])}", Build.OPTIMISED, [str(dbgkeep), "cc"])
        if _code(repaired) != _code(self.stock()):
            raise BenchError(f"{repaired} has other code than {self.stock()}")
        return repaired

    def _build(self, name: str, build: Build, launcher: list[str]) -> Path:
        def make(folder: Path) -> None:
            self.program.recipe.build(build, launcher, self.source, folder / "program", self.jobs)

        return once(self.folder / name, make) / "program"


def pinned(dbgkeep: Path, cache: Path) -> Path:
    """A copy of dbgkeep, which stays the same if the original is rebuilt during the run."""

    def copy(folder: Path) -> None:
        shutil.copy(dbgkeep, folder / "dbgkeep")

    return once(cache / f"dbgkeep-{digest([dbgkeep])}", copy) / "dbgkeep"


def _code(executable: Path) -> str:
    dump = run(["llvm-readelf-22", "--hex-dump=.text", executable])
    return digest([dump])
