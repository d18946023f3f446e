#!/usr/bin/env python3
"""Time torchao on the cases of a quantcheck benchmark, for the same plots.

    quantcheck bench --out DIR && scripts/time_torchao.py DIR && quantcheck report DIR

torchao is compiled on a GPU and eager on a CPU, whichever the benchmark used. It needs `pip install torch torchao`.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchao
from torchao.prototype.mx_formats.mx_tensor import to_mx
from torchao.prototype.mx_formats.nvfp4_tensor import nvfp4_quantize, per_tensor_amax_to_scale

Quantizer = Callable[[torch.Tensor], object]

MARK = "written-by-quantcheck"
SAMPLES = 7
ROTATED_BYTES = 256 << 20
MX_ELEMENTS = {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2, "e2m1": torch.float4_e2m1fn_x2}


def quantizer_for(keys: dict[str, str]) -> Quantizer | None:
    """torchao's counterpart of a case, if it has one."""
    if keys.get("input") != "bf16" or set(keys) - {"recipe", "element", "global", "input", "shape", "pattern"}:
        return None
    if keys["recipe"] == "mx" and keys["element"] in MX_ELEMENTS:
        element = MX_ELEMENTS[keys["element"]]
        return lambda x: to_mx(x, element, 32)
    if keys["recipe"] == "nvfp4" and keys.get("global") == "none":
        return lambda x: nvfp4_quantize(x, 16, None)
    if keys["recipe"] == "nvfp4" and "global" not in keys:
        return lambda x: nvfp4_quantize(x, 16, per_tensor_amax_to_scale(x.abs().max()))
    return None


def time_on_gpu(quantize: Quantizer, shape: list[int]) -> float:
    copies = min(-(-ROTATED_BYTES // (2 * shape[0] * shape[1])), 64)
    inputs = [torch.randn(shape, dtype=torch.bfloat16, device="cuda") for _ in range(copies)]
    torch.compiler.reset()
    compiled = torch.compile(quantize, dynamic=False, fullgraph=True)
    compiled(inputs[0])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = [compiled(x) for x in inputs]  # kept, so that they rotate past the cache too
    samples = []
    for _ in range(SAMPLES):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        graph.replay()
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        samples.append(float(start.elapsed_time(stop)) * 1e-3 / len(outputs))
    return statistics.median(samples)


def time_on_cpu(quantize: Quantizer, shape: list[int]) -> float:
    x = torch.randn(shape, dtype=torch.bfloat16)
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        quantize(x)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def time_run(folder: Path) -> list[dict[str, object]]:
    lines = (folder / "results.jsonl").read_text(encoding="utf-8").splitlines()
    header, *results = [json.loads(line) for line in lines]
    on_cpu = header["cpu_only"]
    torch.set_num_threads(header["threads"])
    peer = f"torchao {torchao.__version__}, {'eager' if on_cpu else 'compiled'}"
    timings: list[dict[str, object]] = []
    for result in results:
        op, _, pairs = result["case"].partition(":")
        keys = dict(pair.split("=") for pair in pairs.split(","))
        shape = [int(size) for size in keys["shape"].split("x")]
        quantize = quantizer_for(keys) if op == "quantize" and len(shape) == 2 and shape[1] % 32 == 0 else None
        if quantize is None or "seconds" not in result:
            continue
        seconds = (time_on_cpu if on_cpu else time_on_gpu)(quantize, shape)
        print(
            f"{seconds * 1e6:12.1f} us, {seconds / result['seconds']:6.2f} times ours  {result['case']}", flush=True
        )
        timings.append({"generator": MARK, "case": result["case"], "peer": peer, "seconds": seconds})
    return timings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the --out of `quantcheck bench`")
    folder = parser.parse_args().folder
    target = folder / "peer.jsonl"
    try:
        if target.exists() and MARK.encode() not in target.read_bytes()[:512]:
            raise ValueError(f"{target} exists, and quantcheck did not write it")
        timings = time_run(folder)
        if not timings:
            raise ValueError("torchao has a counterpart for none of these cases")
        target.write_text("".join(json.dumps(timing) + "\n" for timing in timings), encoding="utf-8")
    except (OSError, ValueError, KeyError) as problem:
        print(f"time_torchao: {problem}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
