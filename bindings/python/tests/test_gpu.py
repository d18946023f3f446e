import shutil

import pytest
import quantcheck


@pytest.fixture(autouse=True)
def gpu():
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("no GPU")


def test_faults_planted_in_triton_are_named(pytester, fixtures):
    pytest.importorskip("triton")
    shutil.copy(fixtures.parent / "docs/examples/test_triton_cast.py", pytester.path)
    done = pytester.runpytest_inprocess("-p", "quantcheck.pytest_plugin")
    done.assert_outcomes(passed=2, failed=4)
    done.stdout.fnmatch_lines(["rounding*rounding=toward-zero*", "out-of-bounds: *", "*guard after the last row*"])


def indexes_past_its_table(x):
    if len(x) == 2:
        x[x.new_full((1,), 99).long()].sum().item()
    return x.clamp(-127, 127).round().char()


def test_isolation_survives_a_sticky_error():
    sweep = "cast:element=int8,input=f32,shape=2x8|3x8"
    results = quantcheck.run(indexes_past_its_table, sweep, device="cuda", isolate=True)
    assert [result.verdict for result in results] == ["error", "pass"]
