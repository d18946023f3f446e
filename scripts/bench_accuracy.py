#!/usr/bin/env python3
"""Times `quantcheck accuracy` beside torchao on the same MXFP4 and NVFP4 figures, and checks that they agree.

Needs torch, torchao and safetensors. quantcheck's time is that of the whole command, with its reports. torchao's
leaves out Python's start and the imports, and is the better of taking each tensor whole and in pieces.
"""

import argparse
import csv
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import safe_open
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale

Figures = dict[tuple[str, str], dict[str, float]]

RECIPES = ("mxfp4", "torchao-nvfp4 element=e2m1 global=dynamic")
PIECE_ELEMENTS = 1 << 18
# The CSV has six digits, and torch sums in f32.
AGREEMENT = 2e-5


def round_trip(recipe: str, x: torch.Tensor, amax: torch.Tensor) -> torch.Tensor:
    if recipe == "mxfp4":
        return MXTensor.to_mx(x, torch.float4_e2m1fn_x2, 32).dequantize(torch.float32)
    return NVFP4Tensor.to_nvfp4(x, per_tensor_scale=per_tensor_amax_to_scale(amax)).dequantize(torch.float32)


def measure(recipe: str, x: torch.Tensor, piece_elements: int) -> dict[str, float]:
    amax = x.abs().max().float()
    signal = noise = total = largest = flushed = 0.0
    for piece in x.split(max(piece_elements // x.shape[1], 1)):
        restored = round_trip(recipe, piece, amax)
        wide = piece.float()
        error = restored - wide
        signal += wide.square().sum().item()
        noise += error.square().sum().item()
        total += error.sum().item()
        largest = max(largest, error.abs().max().item())
        flushed += (torch.count_nonzero(wide) - torch.count_nonzero(restored)).item()
    return {
        "sqnr_db": 10 * math.log10(signal / noise) if noise else math.inf,
        "rmse": math.sqrt(noise / x.numel()),
        "max_error": largest,
        "bias": total / x.numel(),
        "flushed": flushed / x.numel(),
    }


def run_torchao(model: Path, piece_elements: int) -> Figures:
    figures = {}
    with safe_open(model, "pt") as file:
        for name in list(file.keys()):
            x = file.get_tensor(name)
            if x.dtype in (torch.bfloat16, torch.float32) and x.dim() and x.numel() and x.shape[-1] % 32 == 0:
                for recipe in RECIPES:
                    figures[name, recipe] = measure(recipe, x.reshape(-1, x.shape[-1]), piece_elements)
    return figures


def run_quantcheck(program: Path, model: Path, threads: int) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        command = [
            str(program),
            "accuracy",
            str(model),
            "--accumulator=none",
            f"--threads={threads}",
            f"--out={out}",
        ]
        subprocess.run(command + [f"--recipe={r}" for r in RECIPES], check=True, stdout=subprocess.DEVNULL)
        with open(Path(out) / "accuracy.csv", newline="", encoding="utf-8") as file:
            keys = ("sqnr_db", "rmse", "max_error", "bias", "flushed")
            return {
                (row["tensor"], row["recipe"]): {k: float(row[k]) for k in keys} for row in csv.DictReader(file)
            }


def disagreement(ours: dict[str, float], theirs: dict[str, float]) -> float:
    """The largest relative difference. A bias is a sum that cancels, so it is taken relative to the RMSE."""
    return max(
        (
            abs(ours[k] - v) / (abs(theirs["rmse" if k == "bias" else k]) or 1)
            for k, v in theirs.items()
            if ours[k] != v
        ),
        default=0.0,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a safetensors file")
    parser.add_argument("--program", type=Path, default=Path(__file__).parent.parent / "build/bin/quantcheck")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--rounds", type=int, default=3, help="each side keeps its best time")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    sides: dict[str, Callable[[], Figures]] = {
        "quantcheck": lambda: run_quantcheck(args.program, args.model, args.threads),
        "torchao, whole tensors": lambda: run_torchao(args.model, sys.maxsize),
        "torchao, in pieces": lambda: run_torchao(args.model, PIECE_ELEMENTS),
    }
    seconds = dict.fromkeys(sides, math.inf)
    figures = {}
    for _ in range(args.rounds):
        for side, run in sides.items():
            started = time.perf_counter()
            figures[side] = run()
            seconds[side] = min(seconds[side], time.perf_counter() - started)
    for side, best in seconds.items():
        print(f"{side:24} {best:7.2f} s  {best / seconds['quantcheck']:5.1f}x")

    theirs = figures["torchao, whole tensors"]
    worst = max(disagreement(figures["quantcheck"][key], values) for key, values in theirs.items())
    print(f"threads: {args.threads}; {len(theirs)} pairs of tensor and recipe differ by at most {worst:.1e}")
    return 0 if worst <= AGREEMENT else 1


if __name__ == "__main__":
    sys.exit(main())
