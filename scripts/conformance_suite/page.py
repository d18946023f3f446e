"""Draws kernels.md from a run's results."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

Record = dict[str, Any]
SPECIAL_ROWS = ("zeros", "ones", "tiny", "largest", "nan", "inf")


def code(words: str) -> str:
    return "`" + " ".join(words.replace("`", "'").split()) + "`"


def table(heading: Iterable[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [list(heading), *([str(cell).replace("|", "\\|") for cell in row] for row in rows)]
    lines.insert(1, ["---"] * len(lines[0]))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def share(counts: list[int]) -> str:
    return f"{counts[0]:,} ({100 * counts[0] / counts[1]:.2g}%)".replace("1e+02", "100") if counts[0] else "0"


def outcome(result: Record) -> str:
    return str(result.get("judged", "") if result["verdict"] == "pass" else result["verdict"])


def summary(kernels: list[Record]) -> str:
    def row(kernel: Record) -> list[Any]:
        name, results = kernel["name"], kernel.get("results", [])
        counts = collections.Counter(map(outcome, results))
        exact, differ = counts.pop("exact", 0), counts.pop("wrong", 0)
        rest = [f"{count} {word}" for word, count in counts.items()] + ["unfinished"] * (not kernel.get("finished"))
        return [f"[{name}](#{name})", len(results), exact, differ or "", ", ".join(rest)]

    return table(["kernel", "cases", "every bit as stated", "other bits", "other verdicts"], map(row, kernels))


def hazards(kernels: list[Record]) -> Iterator[str]:
    measured = {kernel["name"]: kernel["hazards"] for kernel in kernels if kernel.get("hazards")}
    yield "## Special rows"
    yield (
        "Each row has 256 bf16 values. `tiny` is the smallest normal number and then zeros, and `largest` is the "
        "largest number and then its negative. `nan` and `inf` have that value and then ones. Given scales, "
        "bounds and weights are 1. A cell has the first code's value, and then the first scale and any zero "
        "point. It is bold if finite inputs gave a NaN or an Inf."
    )

    def cell(row: str, found: Record) -> str:
        words = ", ".join(f"{float(found[name]):.4g}" for name in ("q", "scale", "zero_point") if name in found)
        return f"**{words}**" if found["finite"] == "False" and row not in ("nan", "inf") else words

    special = {name: found["special"] for name, found in measured.items() if "special" in found}
    yield table(
        ["kernel", *SPECIAL_ROWS], ([n, *(cell(r, s[r]) for r in SPECIAL_ROWS)] for n, s in special.items())
    )

    yield "## Bias"
    yield "The least-squares slope of dequantized values on 512x4096 heavy-tailed bf16 inputs, less 1."
    yield table(
        ["kernel", "gain"], ([n, f"{found['gain']:+.3%}"] for n, found in measured.items() if "gain" in found)
    )

    yield "## The batch size"
    batches = {name: found["batch"] for name, found in measured.items() if "batch" in found}
    moved = {name: batch for name, batch in batches.items() if any(counts[0] for counts in batch.values())}
    yield (
        "The first 1, 24, 64 and 128 rows were run alone, where the kernel takes so few, and compared with the "
        "same rows of a batch of 512. Quantizers had 4096 columns, and GEMMs N = 2048 and K = 4096. Kernels that "
        "compile for each shape ran only the smallest batch. "
        f"No bit changed in {len(batches) - len(moved)} of {len(batches)} kernels."
    )
    rows = ([name, rows, share(counts)] for name, batch in moved.items() for rows, counts in batch.items())
    yield table(["kernel", "rows", "values that changed"], rows) if moved else ""


def disagreements(pairs: list[Record]) -> Iterator[str]:
    yield "## Kernels of one purpose"
    yield "Each pair had the same heavy-tailed inputs: 512x4096 bf16 values, or a GEMM of 512x2048x4096 into bf16."

    def row(pair: Record) -> list[str]:
        values = pair["differ"].get("q") or pair["differ"]["d"]
        scales = pair["differ"].get("scale")
        return [pair["purpose"], *pair["kernels"], share(values), share(scales) if scales else ""]

    heading = ["purpose", "kernel", "beside", "elements that differ", "scales that differ"]
    yield table(heading, map(row, sorted(pairs, key=lambda pair: pair["purpose"])))


def keys_of(case: str) -> dict[str, str]:
    return dict(re.findall(r"[:,](\w+)=([^,]*)", case))


def deviation(found: Record) -> list[Any]:
    result = found["smallest"]
    keys = keys_of(result["case"])
    smallest = ",".join(f"{key}={keys[key]}" for key in ("input", "shape", "pattern", "seed") if key in keys)
    outputs = sorted(result.get("outputs", []), key=lambda output: output["tensor"] == "out.q")
    if not outputs or "reason" in result:
        return [found["cases"], code(smallest), code(result.get("reason", "")), "", "", ""]
    first = outputs[0]["samples"][0]
    place = f"{outputs[0]['tensor']}[{first['row']},{first['col']}]"
    return [found["cases"], code(smallest), code(place), first.get("input", ""), first["want"], first["got"]]


def orders_of(result: Record) -> set[str]:
    """Every arithmetic that the search found to give a case's bytes."""
    own = keys_of(result["case"])
    first = ",".join(f"{key}={value}" for key, value in keys_of(result["identified"]).items() if key not in own)
    return {first, *result.get("alternatives", [])}


def searched(results: list[Record]) -> str:
    """The cases that the stated keys do not give. Many orders fit one 16-bit output, so it shows shared ones."""
    by_shape = collections.defaultdict(list)
    for result in results:
        by_shape[keys_of(result["case"])["shape"]].append(result)

    def row(shape: str, members: list[Record]) -> list[str]:
        patterns = sorted({keys_of(result["case"])["pattern"] for result in members})
        counts = collections.Counter(map(outcome, members))
        orders = [orders_of(result) for result in members if "identified" in result]
        shared = sorted(set.intersection(*orders), key=lambda keys: (len(keys), keys)) if orders else []
        outcomes = ", ".join(f"{count} {word}" for word, count in counts.items())
        return [shape, ", ".join(patterns), outcomes, " or ".join(map(code, shared[:3]))]

    heading = ["shape", "patterns that differ", "with no arithmetic named", "keys that fit all the identified"]
    return table(heading, itertools.starmap(row, by_shape.items()))


def section(kernel: Record) -> Iterator[str]:
    yield f"### {kernel['name']}"
    if "library" not in kernel:
        yield "It did not start."
        return
    shapes = kernel["shapes"].replace("|", ", ")
    yield (
        f"{kernel['library']} {kernel['version']}, {code(kernel['function'])}. It ran "
        f"{len(kernel.get('results', []))} cases, with {code(kernel['variants'])} and the shapes {shapes}."
    )
    yield f"```\n{kernel['formula'] or kernel['form'] + ',' + kernel['arithmetic']}\n```"
    if kernel.get("deviations"):
        heading = ["cases", "the smallest", "first difference", "input", "the formula", "the kernel"]
        yield table(heading, map(deviation, kernel["deviations"]))
    if kernel.get("searched"):
        yield searched(kernel["searched"])


def draw(run: Record) -> str:
    kernels = run["kernels"]
    cases = sum(len(kernel.get("results", [])) for kernel in kernels)
    parts = [
        "# Each kernel's results",
        f"`scripts/conformance` drew this page from one run of {len(kernels)} kernels and {cases:,} cases on "
        f"{run['date']}, on {run['device']}, with {run['software']}.",
        summary(kernels),
        *hazards(kernels),
        *disagreements(run["disagreements"]),
        "## Arithmetic and deviations",
        *(part for kernel in kernels for part in section(kernel)),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
