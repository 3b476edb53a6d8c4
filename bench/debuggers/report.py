"""The table, and the findings as JSON."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from judge import Finding, Judgement, Kind, Verdict, View

COLUMNS = "{:<16}{:>7} |{:>7}{:>8}{:>6}{:>7} |{:>7}{:>8}{:>6}{:>7} |{:>7}{:>6}{:>12}{:>11}"


@dataclass
class Result:
    program: str
    debugger: str
    executables: dict[str, Path]
    # The folder to run them in, and their arguments.
    folder: Path
    arguments: list[str]
    # How many of the frames that were sampled in the stock build have a partner, and how many there are.
    frames: tuple[int, int]
    judgement: Judgement


def table(title: str, results: list[Result]) -> str:
    paired, frames = map(sum, zip(*(result.frames for result in results), strict=True))
    verdicts = ["right", "missing", "wrong", "errors"]
    lines = [
        f"{title}: {paired} of {frames} frames paired",
        f"{'':23} | {'stock':^26}  | {'repaired':^26}  |",
        COLUMNS.format("", "values", *verdicts, *verdicts, "gained", "lost", "newly wrong", "new errors"),
    ]
    for view in View:
        counts = [_counts(result.judgement, view) for result in results]
        lines.append(COLUMNS.format(view, *(sum(count[name] for count in counts) for name in counts[0])))
    in_backtraces = [_counts(result.judgement, View.BACKTRACES) for result in results]
    back, missing = (sum(count[name] for count in in_backtraces) for name in ("gained", "stock_missing"))
    if missing:
        lines.append(f"{back / missing:.0%} of the values that were missing in backtraces are back")
    only_for_gdb = sum(finding.kind == Kind.ONLY_FOR_GDB for result in results for finding in result.judgement.findings)
    if only_for_gdb:
        lines.append(
            f"{only_for_gdb} variables that had no value now have a form that only gdb reads, and lldb says so"
        )
    return "\n".join(lines) + "\n"


def _counts(judgement: Judgement, view: View) -> dict[str, int]:
    kinds = Counter(finding.kind for finding in judgement.findings if finding.view == view)
    counts = {"values": sum(judgement.stock[view, verdict] for verdict in Verdict)}
    sides = [("stock", judgement.stock, Kind.NO_LONGER_AN_ERROR), ("repaired", judgement.repaired, Kind.NEW_ERROR)]
    for side, verdicts, its_own_errors in sides:
        counts |= {f"{side}_{verdict.name.lower()}": verdicts[view, verdict] for verdict in Verdict}
        counts[f"{side}_errors"] = kinds[Kind.STILL_AN_ERROR] + kinds[its_own_errors]
    changes = {"gained": Kind.GAINED, "lost": Kind.LOST, "newly_wrong": Kind.NEWLY_WRONG, "new_errors": Kind.NEW_ERROR}
    return counts | {name: kinds[kind] for name, kind in changes.items()}


def listing(judgement: Judgement) -> str:
    """One line for each value that the repair made worse."""
    lines = []
    for finding in judgement.findings:
        if finding.kind in (Kind.NEWLY_WRONG, Kind.NEW_ERROR, Kind.LOST):
            seen, sample = finding.observation, finding.observation.sample
            right = f" for {' or '.join(seen.expected)}" if seen.expected else ""
            lines.append(
                f"{finding.kind}: {Path(sample['place']).name} at {sample['address']:#x} ({finding.view}), "
                f"{seen.path} = {seen.repaired or '<optimized out>'}{right}\n"
            )
    return "".join(sorted(lines))


def as_json(result: Result) -> dict[str, object]:
    kinds = list(Kind)
    findings = sorted(result.judgement.findings, key=lambda finding: kinds.index(finding.kind))
    return {
        "program": result.program,
        "debugger": result.debugger,
        "executables": {name: str(path) for name, path in result.executables.items()},
        "folder": str(result.folder),
        "arguments": result.arguments,
        "counts": {view: _counts(result.judgement, view) for view in View},
        "findings": [_finding(finding) for finding in findings],
    }


def _finding(finding: Finding) -> dict[str, object]:
    observation, sample = finding.observation, finding.observation.sample
    file, _, line = sample["place"].rpartition(":")
    path = re.fullmatch(r"\*?(.*?)@(\d+).*", observation.path)
    assert path, "a path begins with a variable and its line"
    return {
        "kind": finding.kind,
        "view": finding.view,
        "function": sample["function"],
        "file": file,
        "line": int(line),
        "variable": path[1],
        "declared": int(path[2]),
        "scalar": re.sub(r"@\d+", "", observation.path, count=1),
        "expected": observation.expected,
        "stock": observation.stock,
        "repaired": observation.repaired,
        "address": hex(sample["address"]),
        "stop": {
            "at": sample["stop"],
            "address": hex(sample["stop_address"]),
            "hit": sample["hit"],
            "callers": sample["callers"],
            "frame": sample["level"],
        },
    }
