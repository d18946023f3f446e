import json
import os
import signal
import time

import numpy
import pytest
import quantcheck
from numpy.lib.stride_tricks import as_strided
from sample_kernels import CAST, TOKEN, cast, command, crashing_cast, token, truncating_cast

ONE = CAST + ",shape=9x70"


def test_a_right_kernel_passes_the_level():
    results = quantcheck.verify(token, TOKEN)
    assert len(results) == 33 and all(result.judged == "exact" for result in results)


def test_levels_seeds_and_shapes():
    smoke, full = quantcheck.cases("mx"), quantcheck.cases("mx", level="full")
    assert len(full) > 10 * len(smoke)
    assert [case.keys["seed"] for case in quantcheck.cases(ONE, seed=7)] == ["7"]
    assert [case.shape for case in quantcheck.cases(ONE, shapes=[(1, 2), (3, 4)])] == [(1, 2), (3, 4)]
    assert all(case.shape[1] % 2 == 0 for case in quantcheck.cases("vllm-silu-static-fp8"))
    assert {len(case.shape) for case in quantcheck.cases(scaling="tensor")} == {3}
    with pytest.raises(ValueError, match="level"):
        quantcheck.cases("mx", level="most")


def test_handed_outputs_have_the_cases_strides():
    seen = set()

    def kernel(x, out, case):
        seen.add((case.shape, x.strides, out["q"].strides))
        out["q"][...] = cast(x)["q"]

    quantcheck.verify(kernel, ONE + ",stride=+2,out_stride=+3,offset=1")
    assert seen == {((9, 70), (288, 4), (73, 1))}


@pytest.mark.parametrize(
    "case",
    [
        "quantize:recipe=nvfp4,layout=128x4,shape=3x33|0x32|4x0|2x3x48",
        "quantize:recipe=mx,element=e2m3,shape=3x64",
        "dequantize:recipe=mx,element=e2m1,shape=3x33",
        "gemm:scaling=block128,model=hopper,shape=4x128x256",
    ],
)
def test_operands_of_each_kind_reach_a_kernel_whole(case):
    assert all(quantcheck.verify(lambda case, **inputs: quantcheck.reference(case, inputs), case))


def past_the_end(x, out):
    out["q"][...] = cast(x)["q"]
    if x.shape[1] > 64:
        as_strided(out["q"].view(numpy.uint8), (x.size + 1,), (1,))[-1] = 0


def skips_the_last_row(x, out):
    out["q"][:-1] = cast(x)["q"][:-1]


def changes_its_input(x):
    outputs = cast(x)
    x[0, 0] += 1
    return outputs


@pytest.mark.parametrize(
    ("kernel", "words", "smallest"),
    [
        (past_the_end, "guard after the last row", (1, 65)),
        (skips_the_last_row, "not written", (1, 1)),
        (changes_its_input, "in.x was changed", (1, 1)),
        (lambda x, out: None, "not written", (1, 1)),
        (truncating_cast, "rounding=toward-zero", None),
    ],
)
def test_faults_are_named_and_shrunk(kernel, words, smallest):
    with pytest.raises(quantcheck.Mismatch) as raised:
        quantcheck.verify(kernel, ONE)
    (result,) = raised.value.results
    assert result.verdict == "wrong" and words in "".join(str(raised.value).splitlines()[:2])
    assert smallest in (None, quantcheck.Case(result.smallest).shape)
    with pytest.raises(quantcheck.Mismatch):
        eval(result.rerun, globals() | {"kernel": kernel})


def test_the_second_run_counts():
    kernels = iter([cast])
    (result,) = quantcheck.run(lambda x: next(kernels, truncating_cast)(x), ONE)
    assert (result.verdict, result.failed_run) == ("wrong", 2)


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda x: 1 // 0, "ZeroDivisionError"),
        (lambda y: None, "'x'"),
        (lambda x: None, "must return a dict"),
        (lambda x: {"q": token(x)["q"]}, "outputs are"),
        (lambda x: token(x) | {"extra": x}, "outputs are"),
        (lambda x: token(x) | {"q": x}, "the case needs e4m3"),
        (lambda x: token(x) | {"q": token(x)["q"].T}, "the case needs e4m3"),
    ],
)
def test_an_exception_is_the_cases_verdict(kernel, words):
    results = quantcheck.run(kernel, TOKEN, shape="3x8|4x8")
    assert [(result.verdict, words in result.reason) for result in results] == [("error", True)] * 2


def test_declining_every_case_is_no_pass():
    def kernel(x):
        if x.shape[1] % 32:
            raise quantcheck.Unsupported("columns come in 32s")
        return cast(x)

    assert [r.verdict for r in quantcheck.verify(kernel, CAST + ",shape=1x32|1x33")] == ["pass", "unsupported"]
    with pytest.raises(quantcheck.Inconclusive, match="columns come in 32s"):
        quantcheck.verify(kernel, ONE)


def test_an_interrupt_ends_the_sweep():
    calls = []
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            quantcheck.verify(lambda x: (calls.append(x), os.kill(os.getpid(), signal.SIGINT), time.sleep(9)), CAST)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(calls) == 1 and calls[0].sum() != 0


@pytest.mark.parametrize("method", [True, "spawn"])
def test_isolation_survives_a_crash(method):
    results = quantcheck.run(crashing_cast, CAST + ",shape=1..3x8", isolate=method)
    assert [result.verdict for result in results] == ["pass", "crash", "pass"]
    assert "Aborted" in results[1].reason


def test_isolation_survives_a_hang():
    def kernel(x):
        time.sleep(60 * (len(x) == 1))
        return cast(x)

    assert quantcheck.run(kernel, CAST + ",shape=1x8", isolate=True, timeout=0.1)[0].verdict == "timeout"
    with pytest.raises(TypeError, match="function of a module"):
        quantcheck.run(kernel, ONE, isolate="spawn")


def test_an_error_that_stays_costs_one_isolated_case(monkeypatch):
    broken = []

    def synchronize(self):
        if broken:
            raise RuntimeError("an illegal memory access")

    def kernel(x):
        broken.extend([True] * (len(x) == 2))
        return cast(x)

    monkeypatch.setattr(quantcheck._devices.NumPy, "synchronize", synchronize)
    sweep = CAST + ",shape=1..3x8"
    assert [result.verdict for result in quantcheck.run(kernel, sweep, isolate=True)] == ["pass", "error", "pass"]
    _, second, third = quantcheck.run(kernel, sweep)
    assert not second.smallest and "isolate=True" in third.reason


def test_diff_and_check_read_what_it_writes(tmp_path):
    quantcheck.verify(cast, ONE, out=tmp_path / "before")
    (result,) = quantcheck.run(truncating_cast, ONE, out=tmp_path / "after")
    assert command("diff", tmp_path / "before", tmp_path / "before").returncode == 0
    assert command("diff", tmp_path / "before", tmp_path / "after").returncode == 1
    assert "toward-zero" in (tmp_path / "after/index.html").read_text()
    assert "toward-zero" in command("explain", result.saved).stdout
    assert quantcheck.explain(*quantcheck.load(result.saved)).mismatches == result.mismatches


def test_its_results_are_the_programs(tmp_path):
    quantcheck.verify(token, TOKEN, shape="3x64", out=tmp_path / "ours")
    command("run", "--backend", "cpu", "--shapes", "3x64", TOKEN, "--out", tmp_path / "theirs")
    ours, theirs = (
        json.loads(next(tmp_path.glob(f"{n}/*.jsonl")).read_text().splitlines()[1]) for n in ["ours", "theirs"]
    )
    assert ours | {"backend": "cpu"} == theirs


def test_a_strangers_file_stays(tmp_path):
    (tmp_path / "results.jsonl").write_text("mine")
    with pytest.raises(OSError, match=r"results\.jsonl"):
        quantcheck.verify(cast, ONE, out=tmp_path)
    assert (tmp_path / "results.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "excused"),
    [
        ("CAST:*  it truncates", True),
        ("cast:shape=9x70,input=f32,element=e4m3 # [wrong] it truncates", True),
        ("cast:* [crash, timeout] it dies", False),
        ("cast:shape=9x7,input=f32,element=e4m3 another shape", False),
    ],
)
def test_known_failures(tmp_path, line, excused):
    (tmp_path / "known").write_text(f"# why\n\n{line}\n")
    (result,) = quantcheck.run(truncating_cast, ONE, known_failures=tmp_path / "known", out=tmp_path / "out")
    assert result.failed and bool(result.known) == excused
    assert ("<failure" in (tmp_path / "out/junit.xml").read_text()) != excused


def test_probe():
    assert "rounding=toward-zero" in quantcheck.probe(truncating_cast, CAST).identified
    assert not quantcheck.probe(lambda x: cast(numpy.zeros_like(x)), CAST)
