"""Writes results.jsonl, junit.xml and index.html, through the program, which knows what it may replace."""

import json
import os
import platform
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native

_BAD_USAGE = 2


def write_run(folder: Path, kernel: str, device: Mapping[str, str], results: Sequence[Mapping[str, Any]]) -> str:
    """The results go to `merge` as the one shard of a run. Returns what it printed."""
    program = _native.program()
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.split()
    header = {
        "format": 1,
        "generator": "written-by-quantcheck",
        "version": version[1],
        "commit": version[-1].strip("()"),
        "command": shlex.join(sys.argv),
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "machine": f"{platform.system()} {platform.machine()}",
        "kind": "run",
        "backend": kernel,
        **device,
        "planned": len(results),
        "total": len(results),
        "shard": 1,
        "shards": 1,
    }
    lines = [header, *({**result, "backend": kernel, "index": index} for index, result in enumerate(results))]
    with open(os.memfd_create("results"), "w", encoding="utf-8", errors="replace") as shard:
        shard.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        shard.flush()
        command = [program, "merge", "/dev/stdin", "--out", str(folder)]
        done = subprocess.run(command, stdin=shard, capture_output=True, text=True, errors="replace")
    # An inconclusive run has this status too, but no error.
    if done.returncode not in (0, 1, _BAD_USAGE) or "report: " not in done.stdout:
        raise OSError(f"the results were not written: {done.stderr.strip()}")
    return done.stdout
