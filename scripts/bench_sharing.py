#!/usr/bin/env python3
"""Times a sweep alone, and beside busy loops that take some cores. Options after `--` go to `quantcheck run`.

The runs are interleaved, and each figure is a median. The machine should be idle otherwise.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def time_sweep(command: list[str], setting: str, busy: int) -> tuple[float, float]:
    """Returns the seconds on the clock, and those of the processors."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    environment.update(pair.partition("=")[::2] for pair in setting.split())
    loops = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy)]
    try:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    if status:
        raise SystemExit("the sweep did not pass")
    return seconds, usage.ru_utime + usage.ru_stime


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default=str(Path(__file__).parent.parent / "build/bin/quantcheck"))
    parser.add_argument("--busy", type=int, default=max(cores // 8, 1), help="how many cores to take")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--against", nargs="*", default=["GOMP_SPINCOUNT=300000"], help="other environments to time"
    )
    parser.add_argument("options", nargs="*")
    args = parser.parse_args()
    settings = ["", *args.against]
    samples: dict[tuple[str, int], list[tuple[float, float]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        command = [args.program, "run", "--out", folder, *args.options]
        for _ in range(args.rounds):
            for setting in settings:
                for busy in (0, args.busy):
                    samples.setdefault((setting, busy), []).append(time_sweep(command, setting, busy))
    print(f"{args.busy} of {cores} cores taken; seconds, with processor seconds in brackets")
    for setting in settings:
        (alone, alone_cpu), (shared, shared_cpu) = (
            map(statistics.median, zip(*samples[setting, busy], strict=True)) for busy in (0, args.busy)
        )
        print(
            f"{setting or 'the default':26} alone {alone:6.2f} ({alone_cpu:6.2f})"
            f"   shared {shared:6.2f} ({shared_cpu:6.2f})   ratio {shared / alone:.2f}"
        )


if __name__ == "__main__":
    main()
