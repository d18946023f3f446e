"""The command line of scripts/conformance, and the processes that it keeps busy."""

import argparse
import contextlib
import fnmatch
import json
import lzma
import multiprocessing
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from .page import draw

RESULTS, PAGE = "results.json.xz", "kernels.md"


def parse(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("wheels", type=Path, nargs="?", help="the unzipped wheels; without them it only redraws")
    parser.add_argument("--out", type=Path, default=Path("quantcheck-out/conformance"))
    parser.add_argument("--filter", default="*", help="a glob of the kernels' names")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="kernels to run at once")
    parser.add_argument(
        "--seconds", type=float, default=1800, help="after which kernels are reported as unfinished"
    )
    parser.add_argument("--device", default="cuda")
    given = parser.parse_args()
    if given.jobs < 1 or (given.wheels and not given.wheels.is_dir()):
        parser.error("--jobs must be positive, and the wheels must be in a folder")
    if given.wheels and any((given.out / name).exists() for name in ("work", RESULTS, PAGE)):
        parser.error(f"{given.out} holds an earlier run; choose another --out")
    if not given.wheels and not (given.out / RESULTS).exists():
        parser.error(f"name the wheels' folder, or an --out that holds {RESULTS}")
    return given


def survey_alone(adapter: Any, device: str, folder: Path) -> None:
    from .survey import survey

    os.setpgid(0, 0)
    with (folder / "log.txt").open("w") as log:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(log.fileno(), stream.fileno())
    survey(adapter, device, folder)


def survey_all(adapters: list[Any], given: argparse.Namespace) -> None:
    waiting = sorted(adapters, key=lambda adapter: (adapter.compiles_slowly, adapter.is_product))
    running: dict[int, Any] = {}
    deadline = time.monotonic() + given.seconds
    try:
        while (waiting or running) and time.monotonic() < deadline:
            while waiting and len(running) < given.jobs:
                adapter = waiting.pop()
                folder = given.out / "work" / adapter.name
                folder.mkdir(parents=True)
                process = multiprocessing.get_context("fork").Process(
                    target=survey_alone, args=(adapter, given.device, folder), name=adapter.name
                )
                process.start()
                running[process.sentinel] = process
            multiprocessing.connection.wait(running, 1)
            for sentinel in [sentinel for sentinel, process in running.items() if not process.is_alive()]:
                process = running.pop(sentinel)
                print(f"{process.name} {'failed; see its log.txt' if process.exitcode else 'is done'}", flush=True)
    finally:
        for process in running.values():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def measure(given: argparse.Namespace) -> dict[str, Any]:
    os.environ.setdefault("OMP_NUM_THREADS", str(max(len(os.sched_getaffinity(0)) // given.jobs, 1)))
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import torch
    import triton

    from . import gemms, hazards, libraries, quantizers

    libraries.folder = given.wheels.resolve()
    adapters = [each for each in quantizers.ADAPTERS + gemms.ADAPTERS if fnmatch.fnmatch(each.name, given.filter)]
    started = time.strftime("%Y-%m-%d", time.gmtime())
    survey_all(adapters, given)

    kernels, kept = [], {}
    for adapter in adapters:
        record, common = (given.out / "work" / adapter.name / name for name in ("record.json", "common.pt"))
        kernels.append(json.loads(record.read_text()) if record.exists() else {"name": adapter.name})
        if kernels[-1].get("finished") and common.exists():
            kept[adapter.name] = torch.load(common)
    version = subprocess.run([sys.executable, "-m", "quantcheck", "--version"], capture_output=True, text=True)
    return {
        "date": started,
        "device": torch.cuda.get_device_name(given.device) if given.device != "cpu" else "the CPU",
        "software": f"PyTorch {torch.__version__}, Triton {triton.__version__} and {version.stdout.strip()}",
        "kernels": kernels,
        "disagreements": hazards.disagreements({adapter.name: adapter.purpose for adapter in adapters}, kept),
    }


def main(description: str) -> int:
    """The status is 0 if every kernel was surveyed, whatever was found."""
    given = parse(description)
    if given.wheels:
        given.out.mkdir(parents=True, exist_ok=True)
        (given.out / RESULTS).write_bytes(lzma.compress(json.dumps(measure(given)).encode()))
    run = json.loads(lzma.decompress((given.out / RESULTS).read_bytes()))
    (given.out / PAGE).write_text(draw(run))
    unfinished = [kernel["name"] for kernel in run["kernels"] if not kernel.get("finished")]
    print(f"report: {given.out / PAGE}" + (f"\nunfinished: {', '.join(unfinished)}" if unfinished else ""))
    return 2 if unfinished or not run["kernels"] else 0
