"""What a study has measured so far, on disk, and how far it has come."""

import fcntl
import json
import sys
import time
from pathlib import Path
from typing import Any

MARK = "written-by-quantcheck"
_LINE_SECONDS = 10


class Journal:
    """A line for each finished step, under a line that says what they were measured on."""

    def __init__(self, path: Path) -> None:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise ValueError(f"{path} is in the way; move it, or choose another --out")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+", encoding="utf-8", errors="replace")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{path.parent}: another run is writing into this folder") from None
        self._file.seek(0)
        self._lines = self._file.readlines()
        if self._lines and MARK not in self._lines[0]:
            raise ValueError(f"{path} exists, and quantcheck did not write it; move it, or choose another --out")
        self.steps: dict[str, Any] = {}

    def resume(self, subject: str) -> None:
        """Keeps the steps if they are of this subject. A line that a kill cut short is dropped."""
        header = json.dumps({"generator": MARK, "subject": subject}) + "\n"
        if self._lines[:1] != [header]:
            self._file.truncate(0)
            self._write(header)
            return
        if not self._lines[-1].endswith("\n"):
            self._write("\n")
        for line in self._lines[1:]:
            try:
                step, found = json.loads(line)
                self.steps[step] = found
            except (ValueError, TypeError):
                continue

    def add(self, step: str, found: Any) -> None:
        self.steps[step] = found
        self._write(json.dumps([step, found]) + "\n")

    def _write(self, line: str) -> None:
        self._file.write(line)
        self._file.flush()


class Progress:
    """Counts windows of text. On a terminal it redraws one line, and elsewhere it prints one now and then."""

    def __init__(self, total: int) -> None:
        self.total, self.doing = total, ""
        self._done = 0
        self._started = self._shown = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        left = (now - self._started) / self._done * max(self.total - self._done, 0)
        line = f"{min(self._done / max(self.total, 1), 1):.0%}, {self.doing}, {left:.0f}s left"
        if sys.stderr.isatty():
            print(f"\r{line}\033[K", end="", file=sys.stderr, flush=True)
        elif now - self._shown >= _LINE_SECONDS:
            self._shown = now
            print(line, flush=True)

    def say(self, line: str) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        print(line, flush=True)
