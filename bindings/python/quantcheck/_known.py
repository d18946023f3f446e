"""A file of known failures, as docs/ci.md defines it."""

import dataclasses
import fnmatch
import os
import re
from pathlib import Path

from . import _native
from ._results import Result

_EXCUSABLE = {"wrong", "error", "crash", "timeout", "inconclusive"}


def _canonical(glob: str) -> str:
    if re.search(r"[*?[]", glob):
        return glob
    try:
        with _native.open_case(glob) as handle:
            return _native.text(_native.engine().qc_case_id(handle))
    except ValueError:
        return glob


class KnownFailures:
    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._lines: list[tuple[str, str]] = []
        for number, line in enumerate(Path(path).read_text("utf-8-sig").splitlines() if path else (), 1):
            glob, _, reason = " ".join(line.split()).partition(" ")
            reason = reason.lstrip("# ")
            if not glob or glob.startswith("#"):
                continue
            if not reason or glob[-1] in ",:=" or reason.startswith("="):
                raise ValueError(f"{path}:{number}: a line holds a case id with no space in it, and then a reason")
            self._lines.append((_canonical(glob.strip("'\"`")).lower(), reason))

    def mark(self, result: Result) -> Result:
        for glob, reason in self._lines:
            if fnmatch.fnmatchcase(result.case.lower(), glob):
                listed = re.match(r"\[(.*?)\]", reason.lower())
                named = {word.strip() for word in listed[1].split(",")} if listed else _EXCUSABLE
                if named <= _EXCUSABLE and result.verdict in _EXCUSABLE - named:
                    return dataclasses.replace(result, known_otherwise=reason)
                return dataclasses.replace(result, known=reason)
        return result
