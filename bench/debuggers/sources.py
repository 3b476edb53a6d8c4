"""Fetches the source of a C or C++ library, from a crate that bundles it or from Debian."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cache import run


@dataclass(frozen=True)
class InCrate:
    crate: str
    version: str
    folder: str

    def fetch(self, destination: Path) -> None:
        with tempfile.TemporaryDirectory() as name:
            project = Path(name)
            (project / "Cargo.toml").write_text(
                '[package]\nname = "sources"\nedition = "2024"\n[lib]\npath = "lib.rs"\n[workspace]\n'
                f'[dependencies]\n{self.crate} = "={self.version}"\n'
            )
            run(["cargo", "vendor", "--respect-source-config"], project)
            shutil.copytree(project / "vendor" / self.crate / self.folder, destination)


@dataclass(frozen=True)
class InDebian:
    """The source package of this machine's release. apt works in a folder of its own, so the system stays as it is."""

    package: str

    def fetch(self, destination: Path) -> None:
        indexes = run(["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE) main", "Identifier: Packages"])
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            (work / "lists/partial").mkdir(parents=True)
            (work / "sources.list").write_text(f"deb-src {indexes.partition(chr(10))[0]}\n")
            apt = ["apt-get", "-qq", f"-oDir::Etc::SourceList={work}/sources.list", "-oDir::Etc::SourceParts=-"]
            apt += [f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}"]
            run([*apt, "update"])
            run([*apt, "source", "--download-only", self.package], work)
            destination.mkdir()
            run(["tar", "--strip-components=1", "-xf", next(work.glob("*.orig.tar.?z"))], destination)
