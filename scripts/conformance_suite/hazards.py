"""Measures, from a kernel's own outputs, what may surprise its user even where it follows its formula."""

import itertools
from collections.abc import Mapping
from typing import Any

import quantcheck
import torch
from torch import Tensor

from .adapter import Adapter, Outputs

COMMON_SHAPE = {False: "512x4096", True: "512x2048x4096"}
BATCHES = (1, 24, 64, 128)
OUTPUT_TYPES = {"bf16": torch.bfloat16, "f32": torch.float32, "i32": torch.int32, "e4m3": torch.float8_e4m3fn}
BY_ROW = {"x", "residual", "a", "scale_a", "zero_point_a"}


def bytes_of(tensor: Tensor) -> Tensor:
    return tensor.contiguous().view(torch.uint8).view(len(tensor), -1, tensor.element_size()).cpu()


class Bench:
    """One kernel on ordinary bf16 inputs, which are the same for all kernels of a purpose."""

    def __init__(self, adapter: Adapter, device: str) -> None:
        self.adapter = adapter
        shape = COMMON_SHAPE[adapter.is_product]
        self.case = adapter.cases(shape, "heavy")[0]
        self.inputs = quantcheck.make_inputs(self.case, device=device)
        self.outputs = self.run(self.inputs)

    def run(self, inputs: Outputs) -> Outputs:
        keys = {key: value for key, value in self.case.keys.items() if key not in ("shape", "pattern")}
        if self.adapter.is_product:
            a, b = inputs["a"], inputs["b"]
            out = {"d": torch.zeros(len(a), len(b), dtype=OUTPUT_TYPES[keys["out"]], device=a.device)}
        else:
            out = {name: torch.zeros_like(t) for name, t in quantcheck.reference(keys, inputs).items()}
        return out | (self.adapter.call(out=out, **inputs) or {})

    def first_rows(self, rows: int) -> Outputs:
        whole = len(next(iter(self.inputs.values())))
        return {n: t[:rows].clone() if n in BY_ROW and len(t) == whole else t for n, t in self.inputs.items()}


def batch_dependence(bench: Bench) -> dict[str, Any]:
    """How many values of the first rows change when those rows are run without the rest."""
    changed = {}
    least = min(int(shape.partition("x")[0]) for shape in bench.adapter.shapes.split("|"))
    for rows in [rows for rows in BATCHES if rows >= least][: 1 if bench.adapter.compiles_slowly else None]:
        alone = bench.run(bench.first_rows(rows))
        differ = [(bytes_of(t) != bytes_of(bench.outputs[name][:rows])).any(-1) for name, t in alone.items()]
        changed[str(rows)] = [sum(int(mask.sum()) for mask in differ), sum(mask.numel() for mask in differ)]
    return changed


def gain(bench: Bench) -> float:
    """The least-squares slope of the dequantized values on the inputs, less 1. Unbiased rounding leaves about 0."""
    x, outputs = bench.inputs["x"].double(), bench.outputs
    codes = (outputs["q"].double() - outputs.get("zero_point", 0)).view(*outputs["scale"].shape, -1)
    values = (codes * outputs["scale"][..., None]).view_as(x)
    return float((values * x).sum() / (x * x).sum() - 1)


def special_rows(bench: Bench) -> dict[str, Any]:
    """The first code and the first scale of a row of 256 values. Other inputs are 1, but a residual is 0."""
    bf16 = torch.finfo(torch.bfloat16)
    rows = {"zeros": (0, 0), "ones": (1, 1), "tiny": (bf16.tiny, 0), "largest": (bf16.max, -bf16.max)}
    rows |= {"nan": (float("nan"), 1), "inf": (float("inf"), 1)}
    found = {}
    for name, (first, rest) in rows.items():
        x = bench.inputs["x"].new_full((128, 256), rest)
        x[:, 0] = first
        others = {"residual": torch.zeros_like(x), "weight": torch.ones_like(x[:1])}
        inputs = {key: others.get(key, torch.ones_like(value)) for key, value in bench.inputs.items()} | {"x": x}
        outputs = {key: value[0].float().view(-1) for key, value in bench.run(inputs).items() if key != "residual"}
        found[name] = {key: f"{float(value[0]):.9g}" for key, value in outputs.items()}
        found[name]["finite"] = str(all(bool(value.isfinite().all()) for value in outputs.values()))
    return found


def measure(bench: Bench) -> dict[str, Any]:
    adapter, outputs = bench.adapter, bench.outputs
    found: dict[str, Any] = {"case": bench.case.id}
    # One scale for the whole tensor depends on the batch by its definition.
    if all(len(tensor) > 1 for tensor in outputs.values()):
        found["batch"] = batch_dependence(bench)
    if not adapter.is_product:
        found["special"] = special_rows(bench)
        if bench.inputs.keys() == {"x"} and outputs["q"].shape == bench.inputs["x"].shape:
            found["gain"] = gain(bench)
    return found


def disagreements(purposes: Mapping[str, str], kept: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """For each two kernels of one purpose that had the same inputs, how many values of each output differ."""
    found = []
    for first, second in itertools.combinations(kept, 2):
        ours, theirs = kept[first], kept[second]
        if purposes[first] == purposes[second] and all(map(torch.equal, ours["inputs"], theirs["inputs"])):
            masks = {name: (data != theirs["outputs"][name]).any(-1) for name, data in ours["outputs"].items()}
            counts = {name: [int(mask.sum()), mask.numel()] for name, mask in sorted(masks.items())}
            found.append({"purpose": purposes[first], "kernels": [first, second], "differ": counts})
    return found
