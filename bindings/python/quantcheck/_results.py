"""What the engine found out, as Python's values, as a line of results.jsonl, and as text."""

import dataclasses
import math
from collections.abc import Sequence
from ctypes import POINTER, byref
from dataclasses import dataclass
from typing import Any

from . import _native
from . import _structs as c
from ._native import lines, text


@dataclass(frozen=True)
class WrongElement:
    """Codes are shown in hex and in decimal."""

    row: int
    col: int
    input: str
    want: str
    got: str


@dataclass(frozen=True)
class WrongOutput:
    tensor: str
    mismatches: int
    elements: int
    in_padding: int
    bounded: bool
    samples: tuple[WrongElement, ...]


@dataclass(frozen=True)
class Explanation:
    classes: tuple[str, ...]
    cause: str
    notes: tuple[str, ...]
    unexplained: int | None
    counts: tuple[str, ...]
    where: tuple[str, ...]
    map: dict[str, Any] | None


@dataclass(frozen=True)
class Result:
    """One case's outcome. The fields are those of results.jsonl, which docs/cli.md describes.

    It is true only if the case passed, so `assert result` cannot hide a failure. `str` describes it.
    """

    case: str
    verdict: str
    reason: str = ""
    judged: str = ""
    compared: int = 0
    not_compared: tuple[str, ...] = ()
    sampled: int = 0
    mismatches: int = 0
    outputs: tuple[WrongOutput, ...] = ()
    explanation: Explanation | None = None
    arithmetic: str = ""
    identified: str = ""
    alternatives: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    bound_share: float | None = None
    agreeing_inputs: int = 0
    digest: str = ""
    runs: int = 0
    failed_run: int = 0
    failing_case: str = ""
    smallest: str = ""
    sqnr_db: float | None = None
    bits: float | None = None
    kernel_error: float | None = None
    traceback: str = ""
    rerun: str = ""
    saved: str = ""
    not_saved: str = ""
    known: str = ""
    known_otherwise: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    @property
    def failed(self) -> bool:
        """An inconclusive or unsupported case has neither passed nor failed."""
        return self.verdict not in ("pass", "inconclusive", "unsupported")

    def as_json(self) -> dict[str, Any]:
        return dataclasses.asdict(
            self, dict_factory=lambda pairs: {k: v for k, v in pairs if _says_something(k, v)}
        )

    def __str__(self) -> str:
        found = self.explanation
        shown = [self._headline()]
        if found and self.reason and self.reason not in shown[0]:
            shown.append(self.reason)
        shown += [*(found.notes if found else ()), *self.notes]
        for output in self.outputs:
            how = "lie outside their bounds" if output.bounded else "differ"
            shown.append(f"{output.tensor}: {output.mismatches:,} of {output.elements:,} elements {how}")
            if output.in_padding == output.mismatches:
                shown.append("  all lie in the layout's padding; if that may hold anything, add padding=any")
            for element in output.samples:
                input = f"  input {element.input}" if element.input else ""
                shown.append(f"  [{element.row},{element.col}]{input}  wanted {element.want}  got {element.got}")
        shown += [*(found.where if found else ()), *self.traceback.splitlines()]
        labelled = [
            ("run that failed, after others passed", self.failed_run),
            ("identified as", self.identified),
            *(("the same bytes come from", other) for other in self.alternatives),
            ("the bound over the outputs' RMS", self.bound_share and f"{self.bound_share:.3%}"),
            ("not compared", ", ".join(self.not_compared)),
            ("known to fail", self.known),
            ("known to fail, but not in this way", self.known_otherwise),
            ("case", self.case),
            ("failing case", self.failing_case),
            ("smallest", self.smallest),
            ("saved", self.saved),
            ("not saved", self.not_saved),
            ("rerun", self.rerun),
        ]
        return "\n  ".join(shown + [f"{label}: {value}" for label, value in labelled if value])

    def _headline(self) -> str:
        found = self.explanation
        if found and found.cause:
            return f"{' and '.join(found.classes) or self.verdict}: {found.cause}"
        otherwise = "no known cause gives these bytes" if found else self.judged
        return f"{self.verdict}: {self.reason or otherwise}"


def _says_something(key: str, value: Any) -> bool:
    return bool(value) or isinstance(value, float) or (value == 0 and key in ("row", "col", "unexplained"))


class Mismatch(AssertionError):
    """Outputs were wrong, or a kernel failed. `results` holds every case's result."""

    def __init__(self, message: str, results: Sequence[Result] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


class Inconclusive(Mismatch):
    """Nothing failed, but the suite cannot say that the outputs are right."""


class Unsupported(Exception):
    """A kernel raises this to decline a case, which then counts as skipped."""


def _wrong_output(output: c.qc_wrong_output) -> WrongOutput:
    first = output.first[: output.shown]
    samples = tuple(WrongElement(m.row, m.col, text(m.input), text(m.want), text(m.got)) for m in first)
    return WrongOutput(
        text(output.name), output.mismatches, output.elements, output.in_padding, bool(output.bounded), samples
    )


def _explanation(found: c.qc_explanation) -> Explanation:
    cells = {"cell_rows": found.cell_rows, "cell_cols": found.cell_cols, "lines": lines(found.map)}
    return Explanation(
        classes=lines(found.classes),
        cause=text(found.cause),
        notes=lines(found.notes),
        unexplained=found.unexplained if found.unexplained >= 0 else None,
        counts=lines(found.counts),
        where=lines(found.where),
        map={"tensor": text(found.map_output), **cells} if found.map_output else None,
    )


def _measured(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _result(found: c.qc_result) -> Result:
    return Result(
        case=text(found.id),
        verdict=text(_native.engine().qc_verdict_name(found.verdict)),
        reason=text(found.reason),
        judged=text(_native.engine().qc_judged_name(found.judged)),
        compared=found.compared,
        not_compared=lines(found.not_compared),
        sampled=found.sampled,
        mismatches=found.mismatches,
        outputs=tuple(_wrong_output(found.outputs[i]) for i in range(found.output_count)),
        explanation=_explanation(found.explanation.contents) if found.explanation else None,
        arithmetic=text(found.arithmetic),
        identified=text(found.identified),
        alternatives=lines(found.alternatives),
        notes=lines(found.notes),
        bound_share=_measured(found.bound_share),
        agreeing_inputs=found.agreeing_inputs,
        digest=text(found.digest),
        runs=found.runs,
        failed_run=found.failed_run,
        failing_case=text(found.failing_id),
        smallest=text(found.smallest_id),
        sqnr_db=_measured(found.sqnr_db),
        bits=_measured(found.bits_per_element),
        kernel_error=_measured(found.kernel_error),
    )


def result_of(function: str, *arguments: Any) -> Result:
    """Calls a function of the engine that gives a qc_result."""
    found = POINTER(c.qc_result)()
    try:
        _native.call(function, *arguments, byref(found))
        return _result(found.contents)
    finally:
        _native.engine().qc_result_free(found)
