#!/usr/bin/env python3
"""Shows what identifying adds to `quantcheck check`: each GEMM is checked with its keys, and then without them.

Options after `--` go to quantcheck.
"""

import argparse
import json
import struct
import subprocess
import tempfile
import time
from pathlib import Path

KERNELS = [
    ("scaling=tensor", "model=hopper,promote=128"),
    ("scaling=row,epilogue=bias", "model=hopper,promote=0,alpha=b-first,fused=1"),
    ("scaling=block128", "model=hopper,promote=128,chain_scale=a-first"),
    ("scaling=tensor", "model=hopper,promote=0,split=1408"),
    ("a=bf16", "model=hopper,promote=0"),
]


def rename_case(path: Path, case: str) -> None:
    contents = path.read_bytes()
    end = 8 + struct.unpack("<Q", contents[:8])[0]
    header = json.loads(contents[8:end])
    header["__metadata__"] = {"case": case}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + contents[end:])


def time_check(command: list[str], judged: str, repeats: int) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        seconds.append(time.perf_counter() - start)
        if f"1 {judged}" not in printed:
            raise SystemExit(f"the pass was not {judged}:\n{printed}")
    return min(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(Path(__file__).parent.parent / "build/bin/quantcheck"))
    parser.add_argument("--shape", default="4096x4096x4096")
    parser.add_argument("--repeats", type=int, default=3, help="the quickest of these is reported")
    parser.add_argument("options", nargs="*")
    given = parser.parse_args()
    print("named  unnamed  added  (seconds)")
    for form, keys in KERNELS:
        with tempfile.TemporaryDirectory() as folder:
            case = f"gemm:{form},shape={given.shape}"
            export = [given.program, "export", f"{case},{keys}", "--out", folder, *given.options]
            subprocess.run(export, check=True, capture_output=True)
            (path,) = Path(folder).glob("*.safetensors")
            check = [given.program, "check", str(path), *given.options]
            rename_case(path, f"{case},{keys}")
            named = time_check(check, "exact", given.repeats)
            rename_case(path, case)
            unnamed = time_check(check, "identified", given.repeats)
        print(f"{named:5.2f}  {unnamed:7.2f}  {unnamed - named:5.2f}  {form},{keys}", flush=True)


if __name__ == "__main__":
    main()
