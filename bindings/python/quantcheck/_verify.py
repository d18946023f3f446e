"""Sweeps a Python function."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _cases, _native
from ._isolated import IsolatedTester
from ._kernel import Kernel, name_of, parameters_of
from ._known import KnownFailures
from ._results import Inconclusive, Mismatch, Result
from ._run_folder import write_run
from ._tester import Tester

TIMEOUT = 300.0
_SHOWN_IN_FULL = 3
_LISTED = 10
_MOST_SAVED = 200


def open_tester(kernel: Kernel, device: Any, isolate: bool | str, timeout: float | None) -> Tester | IsolatedTester:
    parameters_of(kernel)
    return IsolatedTester(kernel, device, isolate, timeout) if isolate else Tester(kernel, device)


def run(
    kernel: Kernel,
    *cases: Any,
    device: Any = None,
    isolate: bool | str = False,
    timeout: float | None = TIMEOUT,
    runs: int = 2,
    shrink: int = _SHOWN_IN_FULL,
    out: str | os.PathLike[str] | None = None,
    known_failures: str | os.PathLike[str] | None = None,
    **sweep: Any,
) -> list[Result]:
    """Runs each case between guard bands and over poison, judges it, and explains a failure.

    Args:
        kernel: Gets the inputs by their names, and returns a dict of outputs. If it has a parameter `out`, that is
            a dict of arrays to write into. If it has a parameter `case`, that is the `Case`. An exception is the
            verdict "error", but `Unsupported` declines the case.
        cases: As for `cases`, which also gets `level`, `seed`, `shapes`, `definitions` and any keys.
        device: None for NumPy arrays; a device of PyTorch, such as "cuda" or "cpu"; or "jax" or a device of JAX.
        isolate: Runs the kernel in another process, so that a crash, a hang or a sticky CUDA error costs one case.
            "fork" or "spawn" chooses how that process starts.
        timeout: The seconds that an isolated case may take.
        runs: How often each case runs, which is twice at least.
        shrink: For how many of the failures to seek a smaller case.
        out: A folder for results.jsonl, junit.xml, index.html and the failing cases.
        known_failures: A file of failures to excuse.

    Returns:
        Each case's result, whatever its verdict.
    """
    chosen = _cases.cases(*cases, **sweep)
    known = KnownFailures(known_failures)
    _native.whole_number("runs", runs, 31)
    folder = None if out is None else Path(out)
    if folder:
        _native.program()
    results: list[Result] = []
    failures = 0
    with contextlib.closing(open_tester(kernel, device, isolate, timeout)) as tester:
        description = tester.describe()
        for case in chosen:
            save = folder / "failures" if folder and failures < _MOST_SAVED else None
            result = known.mark(tester.try_case(case.id, runs, failures < shrink, save))
            failures += result.failed and not result.known
            results.append(_with_rerun(result, kernel, device, isolate) if result.failed else result)
    if folder:
        write_run(folder, name_of(kernel), description, [result.as_json() for result in results])
    return results


def _with_rerun(result: Result, kernel: Kernel, device: Any, isolate: bool | str) -> Result:
    arguments = [name_of(kernel) if name_of(kernel).isidentifier() else "kernel"]
    arguments.append(repr(result.smallest or result.failing_case or result.case))
    arguments += [f"device={str(device)!r}"] * (device is not None) + [f"isolate={isolate!r}"] * bool(isolate)
    return dataclasses.replace(result, rerun=f"quantcheck.verify({', '.join(arguments)})")


def verify(kernel: Kernel, *cases: Any, **options: Any) -> list[Result]:
    """As `run`, but it returns only if each case passed, is known to fail, or was declined while others ran.

    Raises:
        Mismatch: A case failed. This is an AssertionError, and its message explains the first failures.
        Inconclusive: None failed, but the suite cannot tell for one, or none passed. This is a Mismatch.
    """
    __tracebackhide__ = True
    results = run(kernel, *cases, **options)
    if failed := [result for result in results if result.failed and not result.known]:
        raise Mismatch(_describe(failed, results), results)
    if undecided := [result for result in results if result.verdict == "inconclusive" and not result.known]:
        raise Inconclusive(_describe(undecided, results), results)
    if all(result.verdict == "unsupported" for result in results):
        raise Inconclusive(_describe(results, results), results)
    return results


def _describe(shown: Sequence[Result], results: Sequence[Result]) -> str:
    lines = [str(result) for result in shown[:_SHOWN_IN_FULL]]
    lines += [f"{result.verdict}: {result.case}" for result in shown[_SHOWN_IN_FULL:_LISTED]]
    if len(shown) > _LISTED:
        lines.append(f"... and {len(shown) - _LISTED} more")
    counts = collections.Counter("pass" if r else "fail" if r.failed and not r.known else "skip" for r in results)
    return "\n".join([*lines, f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped"])


def probe(kernel: Kernel, target: Any = None, *, device: Any = None, seed: int = 0, **keys: Any) -> Result:
    """Measures a kernel's rounding, scale rule or accumulator, from its outputs alone.

    Args:
        kernel: As for `run`, and so is `device`.
        target: A case with no shape: a cast, a recipe with E8M0 scales, or a gemm with no block scales.
        seed: Of the fresh inputs that confirm the finding.

    Returns:
        A result whose `identified` holds the keys that fit. It is no pass if none do.
    """
    return Tester(kernel, device).probe(_cases.case_id(target, keys), seed)
