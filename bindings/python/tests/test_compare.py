import concurrent.futures
import subprocess
import sys

import ml_dtypes
import numpy
import pytest
import quantcheck
from sample_kernels import CAST, TOKEN, sample, token, truncating_cast


def test_the_reference_equals_an_independent_kernel():
    x = sample(2, 5, 96)
    got, wanted = quantcheck.reference(TOKEN, {"x": x}), token(x)
    assert got["q"].dtype == ml_dtypes.float8_e4m3fn and got["q"].shape == x.shape
    assert {name: array.tobytes() for name, array in got.items()} == {n: a.tobytes() for n, a in wanted.items()}


@pytest.mark.parametrize("folder", ["cast", "quantize", "formulas", "swizzle", "gemm"])
def test_captures_pass_and_fail_once_zeroed(fixtures, folder):
    paths = sorted((fixtures / "vectors" / folder).glob("*.safetensors"))[::4]
    assert paths
    for path in paths:
        case, inputs, outputs = quantcheck.load(path)
        assert quantcheck.explain(case, inputs, outputs), path
    assert not quantcheck.explain(case, inputs, {name: numpy.zeros_like(array) for name, array in outputs.items()})


@pytest.mark.parametrize(
    "call",
    [
        lambda x: quantcheck.reference("quantize:recipe=mx,element=e2m1", x),
        lambda x: quantcheck.reference("mx", x, element="e2m1"),
        lambda x: quantcheck.reference({"recipe": "mx", "element": "e2m1"}, x),
        lambda x: quantcheck.reference(x, recipe="mx", element="e2m1"),
        lambda x: quantcheck.reference(inputs=x, op="quantize", recipe="mx", element="e2m1"),
    ],
)
def test_each_way_to_name_a_case(call):
    x = numpy.zeros((1, 33), numpy.float32)
    x[0, :3], x[0, 32] = [12, -3, 1], -1
    got = call({"x": x})
    assert got["q"].astype(numpy.float32)[0, [0, 1, 2, 32]].tolist() == [6, -1.5, 0.5, -4]
    assert got["scale"].astype(numpy.float32).tolist() == [[2, 0.25]]
    quantcheck.assert_matches("mx", {"x": x}, got, element="e2m1")


def test_an_integer_gemm():
    a, b = ((100 * sample(rows, 64)).clip(-128, 127).astype(numpy.int8) for rows in (3, 5))
    got = quantcheck.reference({"a": a, "b": b}, out="i32")["d"]
    assert got.dtype == numpy.int32 and numpy.array_equal(got, a.astype(int) @ b.T.astype(int))


def test_a_named_formula_and_a_number_as_an_input():
    got = quantcheck.reference(
        "[mine] block=tensor\nout.q = int8(in.x / in.scale)", {"x": numpy.float32([[5]]), "scale": 2}
    )
    assert got["q"].tolist() == [[2]]


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[::-1, ::2],
        lambda x: numpy.broadcast_to(x[:1], x.shape),
        lambda x: x.astype(">f4"),
        lambda x: numpy.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
    ],
)
def test_any_strides_byte_order_and_alignment(view):
    x = view(sample(8, 64, dtype=numpy.float32))
    assert quantcheck.assert_matches(TOKEN, {"x": x}, token(x)).judged == "exact"


def test_a_failure_starts_with_its_cause():
    x = sample(4, 64, dtype=numpy.float32)
    with pytest.raises(AssertionError) as raised:
        quantcheck.assert_matches(CAST, {"x": x}, truncating_cast(x))
    lines = str(raised.value).splitlines()
    assert "rounding=toward-zero" in lines[0]
    assert any("wanted" in line and "got" in line for line in lines)
    assert raised.value.results[0].mismatches > 64


def test_an_output_that_is_left_out_is_named():
    x = sample(4, 64)
    with pytest.warns(UserWarning, match="out.scale"):
        quantcheck.assert_matches(TOKEN, {"x": x}, {"q": token(x)["q"]})


def test_inconclusive_is_no_pass():
    inputs = {"x": sample(2, 4, 64), "counts": numpy.zeros(2, numpy.int32)}
    with pytest.raises(quantcheck.Inconclusive):
        quantcheck.assert_matches(TOKEN, inputs, quantcheck.reference(TOKEN, inputs))


def test_identify_gives_a_formula_that_holds_on_other_inputs():
    x, other = sample(16, 128, dtype=numpy.float32), sample(64, 256, dtype=numpy.float32)[32:]
    found = quantcheck.identify({"x": x}, token(x))
    assert quantcheck.assert_matches(found.identified, {"x": other}, token(other))


X = sample(4, 64)


@pytest.mark.parametrize(
    ("case", "inputs", "outputs", "error", "words"),
    [
        (TOKEN, {"y": X}, token(X), ValueError, "in.x"),
        (TOKEN, {"x": X}, {"codes": token(X)["q"]}, ValueError, "out.codes"),
        (TOKEN, {"x": X}, {"q": token(X)["q"][:3]}, ValueError, "out.q"),
        (TOKEN, {"x": X}, {"q": token(X)["q"].T}, ValueError, "out.q"),
        (TOKEN, {"x": X}, {"q": X}, ValueError, "e4m3"),
        (TOKEN, {"x": X}, {}, ValueError, "no outputs"),
        (TOKEN, {"x": X, "in.x": X}, token(X), ValueError, "twice"),
        (TOKEN, {"x": X.reshape((1,) * 8 + X.shape)}, token(X), ValueError, "dimensions"),
        (TOKEN, {"x\0y": X}, token(X), ValueError, "NUL"),
        (TOKEN, {"x": X.astype(float)}, token(X), TypeError, "float64"),
        (TOKEN, {"x": X.astype(object)}, token(X), TypeError, "object"),
        (TOKEN, {"x": numpy.ma.array(X)}, token(X), TypeError, "masked"),
        (TOKEN, {"x": None}, token(X), TypeError, "in.x"),
        (TOKEN, {1: X}, token(X), TypeError, "name"),
        (TOKEN, X, token(X), TypeError, "dict"),
        (3, {"x": X}, token(X), TypeError, "a case is"),
        ("quantize:recipe=mxx", {"x": X}, token(X), ValueError, "mxx"),
        ("block=row; out.q = e4m3(", {"x": X}, token(X), ValueError, "column"),
    ],
)
def test_bad_arguments_are_named(case, inputs, outputs, error, words):
    with pytest.raises(error, match=words):
        quantcheck.assert_matches(case, inputs, outputs)


def test_a_cut_file_is_refused(fixtures, tmp_path):
    whole = (fixtures / "faulty/token-scale-off.safetensors").read_bytes()
    for length in (0, 20, len(whole) - 1):
        (tmp_path / "cut").write_bytes(whole[:length])
        with pytest.raises(ValueError, match="not a vector file"):
            quantcheck.load(tmp_path / "cut")


def test_threads_may_call_at_once():
    def check(rows):
        return quantcheck.explain(TOKEN, {"x": sample(rows, 256)}, token(sample(rows, 256))).compared

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check, range(1, 17))) == [257 * rows for rows in range(1, 17)]


def test_it_imports_no_framework_and_survives_a_fork():
    script = """if True:
        import os, sys, numpy, quantcheck
        x = {"x": numpy.ones((2048, 1024), numpy.float32)}
        quantcheck.reference("mx", x)
        assert not {"torch", "jax", "pytest"} & sys.modules.keys()
        if os.fork() == 0:
            import signal
            signal.alarm(30)
            quantcheck.reference("mx", x)
            os._exit(0)
        sys.exit(os.wait()[1] != 0)"""
    subprocess.run([sys.executable, "-c", script], check=True)
