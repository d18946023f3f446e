"""Reads a benchmark's cases, times each, and writes peer.jsonl."""

import argparse
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
from conformance_suite import libraries
from quantcheck import Case, _native
from torch import Tensor

from .ours import Launch, Operands, OurKernel, upload
from .peers import peers_of
from .timing import median_seconds

MARK = "written-by-quantcheck"
OURS = "quantcheck"
MOST_COPIES = 256
MOST_DIFFERENCE = 0.05  # of our outputs' norm; the peers round differently, and no more


def find_libraries(wheels: Path) -> None:
    libraries.folder = wheels
    libraries.deep_gemm().set_pdl(True)


def compile_deep_gemm(case: Case) -> None:
    """It compiles a kernel for each shape, which takes seconds, and keeps it on disk."""
    with _native.open_case(case.id) as handle:
        if case.op == "grouped-gemm":
            _native.call("qc_make_inputs", handle)  # the counts decide its tile
        if launch := peers_of(case, upload(handle)).get("DeepGEMM"):
            launch()
    torch.cuda.synchronize()


def judged_output(operands: Operands) -> Tensor:
    output = operands["out.d" if "out.d" in operands else "out.q"]
    if "in.counts" in operands:
        return output.float()[torch.arange(output.shape[1], device="cuda") < operands["in.counts"].view(-1, 1)]
    return (
        output.float()[operands["in.row_groups"].view(-1) >= 0] if "in.row_groups" in operands else output.float()
    )


def require_same_work(kernels: dict[str, list[Launch]], operands: Operands) -> None:
    outputs = {}
    for name, launches in kernels.items():
        operands["out.d" if "out.d" in operands else "out.q"].view(torch.uint8).zero_()
        launches[0]()
        outputs[name] = judged_output(operands)
        if not (outputs[name] - outputs[OURS]).norm() < MOST_DIFFERENCE * outputs[OURS].norm():
            raise ValueError(f"{name} computes something else")


def time_case(case: Case) -> dict[str, float]:
    with _native.open_case(case.id) as handle:
        _native.call("qc_make_inputs", handle)
        copies = [upload(handle)]
        if not peers_of(case, copies[0]):
            return {}
        rotated_bytes = 4 * torch.cuda.get_device_properties(0).L2_cache_size
        count = min(-(-rotated_bytes // sum(tensor.nbytes for tensor in copies[0].values())), MOST_COPIES)
        copies += [{name: tensor.clone() for name, tensor in copies[0].items()} for _ in range(count - 1)]
        kernels: dict[str, list[Launch]] = {}
        for operands in copies:
            kernels.setdefault(OURS, []).append(OurKernel(handle, operands))
            for name, launch in peers_of(case, operands).items():
                kernels.setdefault(name, []).append(launch)
        require_same_work(kernels, copies[0])
        return median_seconds(kernels)


def timed_cases(folder: Path) -> list[Case]:
    header, *results = map(json.loads, (folder / "results.jsonl").read_text(encoding="utf-8").splitlines())
    if header.get("backend") != "cuda":
        raise ValueError(f"{folder} is not a benchmark of the backend cuda")
    return [Case(result["case"]) for result in results if "seconds" in result]


def time_run(wheels: Path, cases: list[Case], failures: list[str]) -> list[dict[str, object]]:
    find_libraries(wheels)
    context = multiprocessing.get_context("spawn")
    compiled = [case for case in cases if case.keys.get("scaling") == "block128"]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 12), context, find_libraries, (wheels,)) as pool:
        list(pool.map(compile_deep_gemm, compiled))
    timings: list[dict[str, object]] = []
    for case in cases:
        try:
            times = time_case(case)
        except (ValueError, RuntimeError) as problem:
            failures.append(f"{case}: {problem}")
            continue
        if own := times.pop(OURS, 0):
            others = ", ".join(f"{name} {seconds * 1e6:.2f}" for name, seconds in times.items())
            print(f"{min(times.values()) / own:5.2f}x {own * 1e6:8.2f} us  {case}  {others}", flush=True)
        for name, seconds in times.items():
            peer = f"{name} {libraries.version_of(name)}"
            timings.append(
                {"generator": MARK, "case": case.id, "peer": peer, "seconds": seconds, "own_seconds": own}
            )
    return timings


def main(description: str) -> int:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheels", type=Path, help="the folder into which vLLM's wheel was unzipped")
    parser.add_argument("folder", type=Path, help="the --out of `quantcheck bench`")
    arguments = parser.parse_args()
    target = arguments.folder / "peer.jsonl"
    failures: list[str] = []
    try:
        if target.exists() and MARK.encode() not in target.read_bytes()[:512]:
            raise ValueError(f"{target} exists, and quantcheck did not write it")
        timings = time_run(arguments.wheels.resolve(), timed_cases(arguments.folder), failures)
        for failure in failures:
            print(f"time_peers: {failure}", file=sys.stderr)
        if not timings:
            raise ValueError("the peers have a counterpart for none of these cases")
        target.write_text("".join(json.dumps(timing) + "\n" for timing in timings), encoding="utf-8")
    except (OSError, ValueError, KeyError, ImportError) as problem:
        print(f"time_peers: {problem}", file=sys.stderr)
        return 2
    return 1 if failures else 0
