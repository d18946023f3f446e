"""Everything that is run for one kernel, in a process of its own. It saves after each step, as it may be killed."""

import collections
import functools
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import quantcheck
import torch

from . import hazards
from .adapter import Adapter
from .libraries import version_of

MOST_SHRUNK = 8
CASE_SECONDS = 60


def formula_of(form: str) -> str:
    command = [sys.executable, "-m", "quantcheck", "list", quantcheck.cases(form, shape="128x256")[0].id]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return "\n".join(line.strip() for line in listed[listed.rindex("block=") :].splitlines())


def kind_of(result: quantcheck.Result) -> tuple[str, ...]:
    keys = quantcheck.Case(result.case).keys
    return result.verdict, keys.get("input", ""), keys["pattern"]


def deviations(adapter: Adapter, results: list[quantcheck.Result], run: Any, folder: Path) -> list[dict[str, Any]]:
    """A quantizer's failures by input type and pattern, each with its smallest case."""
    kinds = collections.defaultdict(list)
    for result in filter(lambda result: result.failed, results):
        kinds[kind_of(result)].append(result)
    found: list[dict[str, Any]] = []
    for members in kinds.values():
        first = members[0]
        if first.verdict == "wrong" and len(found) < MOST_SHRUNK and not adapter.compiles_slowly:
            (shrunk,) = run(first.case, shrink=1)
            (smallest,) = run(shrunk.smallest or first.case, out=folder / f"smallest-{len(found)}")
            first = smallest if smallest.failed else first
        found.append({"cases": len(members), "smallest": first.as_json()})
    return found


def without_arithmetic(adapter: Adapter, case: str) -> str:
    named = {pair.partition("=")[0] for pair in adapter.arithmetic.split(",")}
    op, _, pairs = case.partition(":")
    return f"{op}:" + ",".join(pair for pair in pairs.split(",") if pair.partition("=")[0] not in named)


def survey(adapter: Adapter, device: str, folder: Path) -> None:
    started = time.monotonic()
    record: dict[str, Any] = {
        "name": adapter.name,
        "library": adapter.library,
        "version": version_of(adapter.library),
        "function": adapter.function,
        "form": adapter.form,
        "arithmetic": adapter.arithmetic,
        "shapes": adapter.shapes,
        "variants": adapter.variants,
        "formula": "" if adapter.is_product else formula_of(adapter.form),
    }

    def save(**more: Any) -> None:
        record.update(more, seconds=round(time.monotonic() - started, 1))
        (folder / "record.part").write_text(json.dumps(record))
        (folder / "record.part").replace(folder / "record.json")

    save()
    run = functools.partial(quantcheck.run, adapter, device=device, shrink=0)
    patterns = "@gemm_patterns" if adapter.is_product else "@patterns"
    cases = adapter.cases(adapter.shapes, patterns)
    # This process has not touched the GPU yet, so it can fork, which saves importing PyTorch again.
    isolated = functools.partial(run, isolate="fork", timeout=CASE_SECONDS)
    trials = isolated(list({case.shape: case for case in cases}.values()))
    if any(result.failed and result.verdict != "wrong" for result in trials):
        save(results=[result.as_json() for result in trials])
        sys.exit("\n".join(str(result) for result in trials if result.failed))
    results = isolated(cases, out=folder / "sweep")
    save(results=[result.as_json() for result in results])

    bench = None if "counts" in adapter.variants or "grouped" in adapter.form else hazards.Bench(adapter, device)
    if bench and adapter.purpose:
        kept = {"inputs": [hazards.bytes_of(tensor) for tensor in bench.inputs.values()]}
        outputs = {name: hazards.bytes_of(tensor) for name, tensor in bench.outputs.items()}
        torch.save(kept | {"outputs": outputs}, folder / "common.pt")
    if adapter.is_product:
        # The library may have picked another kernel for these shapes, so their arithmetic is searched for.
        others = [without_arithmetic(adapter, result.case) for result in results if result.verdict == "wrong"]
        save(searched=[result.as_json() for result in run(others)] if others else [])
    else:
        save(deviations=deviations(adapter, results, run, folder))
    save(hazards=hazards.measure(bench) if bench else {}, finished=True)
