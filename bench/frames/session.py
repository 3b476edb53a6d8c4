"""Starts gdb on one of the tasks of `in_gdb.py`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def in_gdb(options: argparse.Namespace, binary: str, task: Json) -> list[Json]:
    with tempfile.NamedTemporaryFile() as output:
        shared = {name: getattr(options, name) for name in ("dbgkeep", "project", "seed", "arguments")}
        request = json.dumps({**shared, **task, "binary": binary, "output": output.name})
        command = [options.dbgkeep, "debug", "--no-keep", binary, "-p", options.project, "--", "-nx", "-batch"]
        command += ["-iex", "set auto-load off", "-x", str(Path(__file__).with_name("in_gdb.py"))]
        variables = {**os.environ, "BENCH_REQUEST": request}
        finished = subprocess.run(command, env=variables, input="", capture_output=True, text=True, check=False)
        if os.path.getsize(output.name) == 0:
            sys.exit(finished.stderr)
        found: list[Json] = json.load(output)
        return found
