"""The pytest plug-in: it expands and runs the tests of `quantcheck.sweep`, and writes their results."""

import collections
import dataclasses
import os
import re
import shlex
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from ._cases import LEVELS, Case, cases
from ._decorator import FIXTURE, DecoratedKernel, Sweep
from ._isolated import IsolatedTester
from ._known import KnownFailures
from ._results import Result
from ._run_folder import write_run
from ._tester import Tester
from ._verify import open_tester

_RECORD = pytest.StashKey[dict[str, Any]]()
_SHRUNK = 3


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("quantcheck").addoption
    add("--quantcheck-level", choices=list(LEVELS), help="the shapes and patterns of lines that have no shape")
    add("--quantcheck-seed", type=int, default=0, metavar="N", help="is added to each case's seed")
    add("--quantcheck-case", action="append", metavar="CASE", help="run this in place of each test's own sweep")
    add("--quantcheck-isolate", action="store_true", help="run kernels in a process that may crash")
    add("--quantcheck-save", type=Path, metavar="DIR", help="save each wrong case here, as a vector file")
    add(
        "--quantcheck-out", type=Path, metavar="DIR", help="write each test's results and report into a folder here"
    )
    add("--quantcheck-known-failures", type=Path, metavar="FILE", help="these cases are expected to fail")


def pytest_configure(config: pytest.Config) -> None:
    # Under xdist the workers' reports reach the controller, which alone writes.
    if config.getoption("quantcheck_out") and not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config.invocation_params.dir / config.getoption("quantcheck_out")))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    sweep: Sweep | None = getattr(metafunc.function, "quantcheck_sweep", None)
    if not sweep:
        return
    option, choices = metafunc.config.option, dict(sweep.choices)
    choices["level"] = option.quantcheck_level or choices.get("level", "smoke")
    choices["seed"] = option.quantcheck_seed + choices.get("seed", 0)
    chosen = cases(*option.quantcheck_case) if option.quantcheck_case else cases(*sweep.lines, **choices)
    metafunc.parametrize(FIXTURE, chosen, ids=[_short_id(case.id) for case in chosen], indirect=True)


def _short_id(id: str) -> str:
    return re.sub(r",formula=[^,]*", "", id)


class _Session:
    """Keeps one tester from case to case, since a process takes seconds to start."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._known = KnownFailures(self._path("quantcheck_known_failures"))
        self._failures: collections.Counter[str] = collections.Counter()
        self._tester: Tester | IsolatedTester | None = None
        self._tested: DecoratedKernel | None = None

    def close(self) -> None:
        if self._tester:
            self._tester.close()
        self._tester = self._tested = None

    def try_case(self, test: pytest.Function, kernel: DecoratedKernel, case: Case) -> Result:
        sweep: Sweep = test.function.quantcheck_sweep
        isolate = sweep.isolate or self._config.getoption("quantcheck_isolate")
        if not self._tester or not self._tested or _identity(kernel) != _identity(self._tested):
            self.close()
            self._tester, self._tested = open_tester(kernel, sweep.device, isolate, sweep.timeout), kernel
        function, name = test.nodeid.partition("::")[2].partition("[")[0], _name_of_run(test, case)
        out = self._path("quantcheck_out")
        save = self._path("quantcheck_save") or (out and out / name / "failures")
        device = self._tester.describe() if not getattr(self._tester, "is_lost", False) else {}
        result = self._known.mark(self._tester.try_case(case.id, sweep.runs, self._failures[name] < _SHRUNK, save))
        self._failures[name] += result.failed and not result.known
        if result.failed:
            again = ["pytest", f"{os.path.relpath(test.path, self._config.invocation_params.dir)}::{function}"]
            again += ["--quantcheck-isolate"] * bool(isolate)
            again.append(f"--quantcheck-case={result.smallest or result.failing_case or result.case}")
            result = dataclasses.replace(result, rerun=shlex.join(again))
        test.stash[_RECORD] = {
            "run": name,
            "kernel": test.originalname,
            "device": device,
            "result": result.as_json(),
        }
        return result

    def _path(self, option: str) -> Path | None:
        path: Path | None = self._config.getoption(option)
        return path and self._config.invocation_params.dir / path


def _identity(kernel: DecoratedKernel) -> list[int]:
    return [id(part) for part in (kernel.func, *kernel.args, *kernel.keywords.values())]


def _name_of_run(test: pytest.Function, case: Case) -> str:
    """The test's id without its case, as a folder's name."""
    name = test.nodeid.replace(_short_id(case.id), "").replace(".py::", ".")
    return re.sub(r"[^\w.]+", "-", name).strip("-.")


@pytest.fixture(scope="session")
def quantcheck_session(pytestconfig: pytest.Config) -> Iterator[_Session]:
    """What the cases of `quantcheck.sweep` share."""
    session = _Session(pytestconfig)
    yield session
    session.close()


@pytest.fixture
def quantcheck_case(request: pytest.FixtureRequest, quantcheck_session: _Session) -> Callable[..., None]:
    """Runs one case of `quantcheck.sweep`."""

    def check(instance: tuple[Any, ...], fixtures: dict[str, Any]) -> None:
        kernel = DecoratedKernel(request.function.quantcheck_sweep.kernel, *instance, **fixtures)
        result = quantcheck_session.try_case(request.node, kernel, request.param)
        if result.known and result.verdict not in ("pass", "unsupported"):
            pytest.xfail(result.known)
        if result.failed:
            pytest.fail(str(result), pytrace=False)
        if not result:
            pytest.skip(f"{result.verdict}: {result.reason}")
        if result.known:
            request.applymarker(pytest.mark.xfail(reason=f"now passes: {result.known}", strict=False))

    return check


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if call.when == "call" and _RECORD in item.stash:
        report.quantcheck = item.stash[_RECORD]
        if isinstance(report.longrepr, tuple):
            # A skip is listed at the kernel, and not at the line above that raised it.
            report.longrepr = (str(item.path), (item.location[1] or 0) + 1, report.longrepr[2])


class _Recorder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._runs: dict[str, dict[str, Any]] = collections.defaultdict(dict)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if record := getattr(report, "quantcheck", None):
            self._runs[record["run"]][record["result"]["case"]] = record

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._lines = []
        for name, by_case in self._runs.items():
            records = [by_case[case] for case in sorted(by_case)]
            device = max((record["device"] for record in records), key=len)
            try:
                write_run(
                    self._folder / name, records[0]["kernel"], device, [record["result"] for record in records]
                )
                self._lines.append(f"quantcheck's report: {self._folder / name / 'index.html'}")
            except OSError as error:
                self._lines.append(f"quantcheck: {error}")
                session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.write_line(line)
