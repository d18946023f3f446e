import json
import os
import shlex
from pathlib import Path

import pytest

TESTS = """
import numpy, pytest, quantcheck, sample_kernels as kernels

@quantcheck.sweep(kernels.CAST + ",shape=1..3x32")
def test_rows(x):
    if len(x) == 1:
        raise quantcheck.Unsupported("one row")
    return (kernels.cast if len(x) == 2 else kernels.truncating_cast)(x)

@quantcheck.sweep("gemm:out=f32,shape=4x16x4096")
def test_only_a_wide_bound_fits(a, b, case):
    if case.keys["pattern"] != "normal":
        raise quantcheck.Unsupported("the cases that would settle it")
    return (a.astype(float) @ b.astype(float).T + 0.5).astype("float32")

class TestInAClass:
    @pytest.mark.parametrize("limit", [448, 1])
    @quantcheck.sweep(kernels.CAST + ",shape=4x32", isolate=%r)
    def test_fixtures(self, x, limit, tmp_path):
        return kernels.cast(numpy.clip(x, -limit, limit))
"""


@pytest.fixture
def run(pytester, monkeypatch):
    folders = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(filter(None, folders)))
    return lambda *arguments: pytester.runpytest_subprocess("-p", "quantcheck.pytest_plugin", *arguments)


def test_verdicts_results_and_the_rerun_under_xdist(pytester, run):
    pytest.importorskip("xdist")
    pytester.makepyfile(test_mine=TESTS % "spawn")
    done = run("-n2", "-rs", "--quantcheck-out=out")
    done.stdout.fnmatch_lines(["SKIPPED*test_mine.py*inconclusive: *"])
    done.assert_outcomes(passed=2, failed=2, skipped=2)
    done.stdout.fnmatch_lines(
        ["rounding*toward-zero*", "*wanted*got*", "  rerun: pytest test_mine.py::test_rows *"]
    )
    folder = pytester.path / "out/test_mine.test_rows"
    lines = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    assert [line["verdict"] for line in lines[1:]] == ["unsupported", "pass", "wrong"]
    assert len(list(folder.glob("failures/*.safetensors"))) == 1 and len(list(folder.parent.iterdir())) == 4
    run(*shlex.split(lines[-1]["rerun"])[1:]).assert_outcomes(failed=1)


def test_known_failures_the_seed_and_saving(pytester, run):
    pytester.makepyfile(test_mine=TESTS % False)
    pytester.makefile(".txt", known="*shape=2x32*seed=5* mended\n*shape=3x32*seed=5* it truncates")
    done = run(
        "-k", "test_rows", "--quantcheck-known-failures=known.txt", "--quantcheck-seed=5", "--quantcheck-save=s"
    )
    done.assert_outcomes(xfailed=1, xpassed=1, skipped=1)
    assert len(list(pytester.path.glob("s/*.safetensors"))) == 1


def test_the_level(pytester):
    pytester.makepyfile("import quantcheck\n@quantcheck.sweep('mx')\ndef test_level(x): ...")
    smoke, full = (
        len(pytester.inline_genitems("-p", "quantcheck.pytest_plugin", f"--quantcheck-level={level}")[0])
        for level in ("smoke", "full")
    )
    assert full > 10 * smoke > 0
