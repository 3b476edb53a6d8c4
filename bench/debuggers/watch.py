"""Holds `dbgkeep watch` on optimised programs against gdb on the same programs at -O0.

Lines are drawn at random from those that a program runs. A variable counts at a hit if gdb shows the same value
in two references, which differ in their uninitialised bytes and their addresses.

    python3 bench/debuggers/watch.py [--held-out] [--lines 100] [--seed 1] [--verbose] [NAME...]
"""

import argparse
import functools
import json
import os
import random
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from builds import Builds
from cache import digest, once, run
from programs import PROGRAMS, Cargo, Clang, Program

Tree = dict[str, Any]
ANYTHING: Tree = {"any": True}
HITS = [1, 2, 5, 20]
# So many lines are tried for each that is wanted, since most are never run.
CANDIDATES = 12
LIBRARIES = ("/rustc/", "/rust/deps/", "/usr/include/", "/lib/gcc/", "/include/c++/", "/rustlib/")
IN_GDB = Path(__file__).with_name("lines_in_gdb.py")


def ask_gdb(builds: Builds, executable: Path, request: dict[str, Any]) -> Any:  # noqa: ANN401
    def make(folder: Path) -> None:
        (folder / "request").write_text(json.dumps({**request, "output": str(folder / "result")}))
        command: list[str | Path] = ["gdb", "-nx", "-batch", "-x", IN_GDB, "--args", executable]
        run([*command, *builds.program.arguments], builds.source, {"REQUEST": str(folder / "request")})

    key = digest([json.dumps(request), str(executable), IN_GDB])
    return json.loads((once(builds.folder / f"lines-{key}", make) / "result").read_text())


@functools.cache
def is_own(file: Path) -> bool:
    """The program's and its dependencies', and not the standard library's."""
    return file.is_file() and not any(it in str(file) for it in LIBRARIES)


def draw_lines(builds: Builds, count: int, seed: int) -> list[str]:
    reference = builds.references()[0]
    rows: dict[str, list[int]] = {}
    files: dict[str, str] = {}
    folders: dict[str, str] = {}
    table = run(["llvm-dwarfdump-22", "--debug-line", reference])
    pattern = r'include_directories\[ *(\d+)\] = "(.*)"|file_names\[ *(\d+)\]:\n *name: "(.*)"\n *dir_index: (\d+)|^0x(\w+) +(\d+) +\d+ +(\d+).* is_stmt(?!.*end_sequence)|^debug_line'
    for folder, path, file, name, index, address, line, number in re.findall(pattern, table, re.MULTILINE):
        if path:
            folders[folder] = path
        elif name:
            files[file] = os.path.normpath(os.path.join(folders.get(index, ""), name))
        elif not address:
            files, folders = {}, {}
        elif int(line) and int(address, 16) > 0x1000 and is_own(builds.source / files[number]):
            short = "/".join(files[number].removeprefix(f"{builds.source}/").split("/")[-3:])
            rows.setdefault(f"{short}:{line}", []).append(int(address, 16))
    generator = random.Random(seed)
    tried = generator.sample(sorted(rows), min(len(rows), CANDIDATES * count))
    reached = ask_gdb(builds, reference, {"addresses": [[min(rows[it]), it] for it in tried]})
    return [it for it in tried if it in set(reached)][:count]


def shipped(builds: Builds) -> tuple[Path, Path]:
    """The optimised program, and the folder of its build."""
    recipe = builds.program.recipe

    def describe(folder: Path) -> None:
        assert isinstance(recipe, Clang)
        command = [recipe.compiler(), "-g", "-w", "-O2", *recipe.flags, "-c"]
        commands = {it: [*command, str(it), "-o", str(folder / f"{it.stem}.o")] for it in recipe.files(builds.source)}
        entries = [{"directory": str(builds.source), "file": str(it), "arguments": commands[it]} for it in commands]
        (folder / "compile_commands.json").write_text(json.dumps(entries))
        # Without the build's objects, each question compiles its unit again to check the binary.
        for words in commands.values():
            run(words, builds.source)

    def build(folder: Path) -> None:
        assert isinstance(recipe, Cargo)
        shutil.copytree(builds.source, folder, dirs_exist_ok=True)
        # cargo's default profile, with several codegen units and link-time optimisation among them.
        manifest = folder / "Cargo.toml"
        manifest.write_text(manifest.read_text().replace("codegen-units = 1\n", ""))
        run(["cargo", "build", "--locked", "--release", f"--package={recipe.package}"], folder)

    if isinstance(recipe, Cargo):
        folder = once(builds.folder / "shipped", build)
        return folder / "target/release" / recipe.package, folder
    return builds.stock(), once(builds.folder / "objects", describe)


def common(first: Tree, second: Tree) -> Tree:
    """What two references agree on."""
    for key in ("reference", "pointer"):
        if key in first and key in second:
            return {key: common(first[key], second[key])}
    if "string" in first and "string" in second:
        return {"string": os.path.commonprefix([first["string"], second["string"]])}  # noqa: RUF071
    if "items" in first and first["open"] == second.get("open") and len(first["items"]) == len(second["items"]):
        pairs = zip(first["items"], second["items"], strict=True)
        return first | {"items": [(label, common(ours, theirs)) for (label, ours), (_, theirs) in pairs]}
    return first if first == second else ANYTHING


def is_known(tree: Tree) -> bool:
    if "reference" in tree:
        return is_known(tree["reference"])
    if "string" in tree:
        return bool(tree["string"])
    return "any" not in tree and (not tree.get("items") or any(is_known(it) for _, it in tree["items"]))


def pattern_of(tree: Tree, unknown: str) -> str:
    """What `watch` must print. `unknown` is what may stand for a part instead."""
    if "any" in tree:
        return ".*?"
    if "items" in tree:
        labelled = (re.escape(label).replace("BASE", ".*?") + pattern_of(it, unknown) for label, it in tree["items"])
        own = re.escape(tree["open"]) + ", ".join(labelled) + (".*" if "rest" in tree else re.escape(tree["close"]))
    elif "string" in tree:
        own = '"' + re.escape(tree["string"]) + r'(?:[^"\\]|\\.)*"(?:\.\.\.)?'
        own = own if tree["string"] else f"(?:{own}|<unknown>)"
    elif "pointer" in tree:
        address = "(?:0x(?!0\\b)[0-9a-f]+|<synthetic pointer>)"
        has_text = tree["pointer"].get("string")
        own = f"(?:{address} )?{pattern_of(tree['pointer'], unknown)}" if has_text else f'(?:{address}|").*?'
    elif "reference" in tree:
        own = f"(?:@0x[0-9a-f]+: )?{pattern_of(tree['reference'], unknown)}"
    else:
        own = re.escape(tree["text"]) if "text" in tree else re.escape(tree["number"]) + "(?: '.+?')?"
    return f"(?:{own}{unknown})"


def verdict(expected: Tree, shown: str | None) -> str:
    if shown is None:
        return "missing"
    # A value is cut short after some thousand characters.
    if re.fullmatch(pattern_of(expected, r"|\.\.\."), shown):
        return "right"
    return "missing" if re.fullmatch(pattern_of(expected, r"|\.\.\.|<unknown>"), shown) else "wrong"


def measure(program: Program, arguments: argparse.Namespace) -> Counter[str]:
    builds = Builds(program, arguments.cache, 1)
    places = draw_lines(builds, arguments.lines, arguments.seed)
    first, second = (
        ask_gdb(builds, reference, {"places": places, "hits": HITS, "randomizes": index == 1})
        for index, reference in enumerate(builds.references())
    )
    binary, build = shipped(builds)
    counts: Counter[str] = Counter()
    for place in places:
        command = [
            arguments.dbgkeep,
            "watch",
            binary,
            place,
            "-p",
            build,
            "--hits",
            str(first[place]["most"]),
            "--format",
            "json",
        ]
        finished = subprocess.run(
            [*command, "--", *program.arguments], cwd=builds.source, capture_output=True, check=False
        )
        hits = json.loads(finished.stdout or "{}").get("hits", [])
        is_aligned = len(hits) == len(first[place]["hits"])
        counts.update(["lines"] + ["lines with other hits"] * (not is_aligned))
        remarks = [] if is_aligned else [f"{len(hits)} hits for {len(first[place]['hits'])}"]
        for number, (ours, theirs) in enumerate(zip(first[place]["hits"], second[place]["hits"], strict=False)):
            shown = {it["name"]: it for it in hits[number]["variables"]} if number < len(hits) else {}
            for name in ours if ours and theirs else []:
                expected = common(ours[name], theirs.get(name, ANYTHING))
                if is_known(expected):
                    found = verdict(expected, shown.get(name, {}).get("value"))
                    counts.update([found, f"{found}, {'later' if number else 'first'}"])
                    if found != "right" and shown:
                        remarks.append(f"hit {number + 1} {found} {name}: {json.dumps(shown.get(name))[:300]}")
                        remarks += [f"  expected {json.dumps(expected)[:300]}"] * (found == "wrong")
        if arguments.verbose and remarks:
            notes = [
                it for it in finished.stderr.decode(errors="replace").splitlines() if re.match("error|note: a call", it)
            ]
            print(place, *notes[:2], *remarks[:5], sep="\n  ", flush=True)
    return counts


def row(name: str, counts: Counter[str]) -> str:
    def share(suffix: str) -> str:
        total = sum(counts[it + suffix] for it in ("right", "missing", "wrong"))
        return f"{100 * counts['right' + suffix] / max(total, 1):.1f}% of {total}"

    cells = [name, counts["lines"], share(""), share(", first"), share(", later"), counts["wrong"]]
    return f"| {' | '.join(map(str, [*cells, counts['lines with other hits']]))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help="the programs [default: all that are not held out]")
    parser.add_argument("--held-out", action="store_true", help="the programs that nothing is tuned on")
    parser.add_argument("--lines", type=int, default=100, help="for each program")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="list what is not right")
    parser.add_argument("--dbgkeep", type=lambda it: Path(it).resolve(), default="target/release/dbgkeep")
    arguments = parser.parse_args()
    arguments.cache = (
        Path(os.environ.get("BENCH_CACHE", Path(__file__).parents[2] / "target/bench")).resolve() / "debuggers"
    )
    chosen = [it for it in PROGRAMS if it.name in arguments.names]
    chosen = chosen or [it for it in PROGRAMS if it.is_held_out == arguments.held_out]
    measured = {it.name: measure(it, arguments) for it in chosen}
    print("| program | lines | right | at first hits | at later hits | wrong | lines with another number of hits |")
    print("|---" * 7 + "|")
    for name, counts in [*measured.items(), ("all", sum(measured.values(), Counter[str]()))]:
        print(row(name, counts))


if __name__ == "__main__":
    main()
