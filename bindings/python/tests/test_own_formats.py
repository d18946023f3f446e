"""Formats that a user defines, against ml_dtypes and gfloat, on every code and on each side of every boundary."""

import itertools

import gfloat
import ml_dtypes
import numpy
import pytest
import quantcheck
from gfloat.formats import format_info_p3109

DEFINITIONS = """
[format e3m4] exponent=3 mantissa=4 specials=ieee
[format fp3] exponent=2 mantissa=0 specials=finite
[layout tile] order = c%2, r%16, c/2, r/16
[mine] block=1x32
out.scale = amax(in.x) / 15.5
out.q = e3m4(in.x / out.scale)
"""

ML_DTYPES = {
    "float8_e3m4": "exponent=3 mantissa=4 specials=ieee",
    "float8_e4m3": "exponent=4 mantissa=3 specials=ieee",
    "float8_e4m3b11fnuz": "exponent=4 mantissa=3 specials=fnuz bias=11",
    "float8_e5m2fnuz": "exponent=5 mantissa=2 specials=fnuz",
    "float8_e4m3fn": "exponent=4 mantissa=3 specials=fn",
    "float6_e3m2fn": "exponent=3 mantissa=2 specials=finite",
    "float4_e2m1fn": "exponent=2 mantissa=1 specials=finite",
}

MODES = {
    "nearest-even": gfloat.RoundMode.TiesToEven,
    "nearest-away": gfloat.RoundMode.TiesToAway,
    "toward-zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}


def decoded(fields, bits):
    """The value of every code."""
    codes = numpy.arange(1 << bits, dtype=numpy.uint8)
    inputs = {"q": codes, "scale": numpy.float32([1])}
    case = f"dequantize:recipe=static,element=own,shape={len(codes)}"
    return quantcheck.reference(case, inputs, definitions=f"[format own] {fields}")["x"].ravel()


def cast(fields, bits, x, **keys):
    """One code a byte."""
    q = quantcheck.reference("cast:element=own", {"x": x}, definitions=f"[format own] {fields}", **keys)["q"]
    codes = q.view(numpy.uint8).ravel()
    return codes if bits > 4 else numpy.stack([codes & 15, codes >> 4], -1).ravel()[: len(x)]


def boundaries(values):
    """Each value and each midpoint, with their neighbours in fp32. They go on for two binades past the largest."""
    sizes = numpy.unique(numpy.abs(values[numpy.isfinite(values)]).astype(numpy.float64))
    steps = numpy.arange(1, 129) / 32 * 2 ** numpy.floor(numpy.log2(sizes[-1]))
    sizes = numpy.concatenate(
        [sizes, sizes[-1] + (sizes[-1] - sizes[-2]) * numpy.array([0.5, 1]), sizes[-1] + steps]
    )
    sizes = numpy.unique(sizes)
    points = numpy.concatenate([sizes, (sizes[1:] + sizes[:-1]) / 2, [1e-45, 3e38]]).astype(numpy.float32)
    beside = [numpy.nextafter(points, numpy.float32(side)) for side in (0, numpy.inf)]
    points = numpy.concatenate([points, *beside, numpy.float32([numpy.inf])])
    return numpy.concatenate([points, -points])


def assert_same_values(got, want):
    got, want = numpy.float64(got), numpy.float64(want)
    numpy.testing.assert_array_equal(got, want)
    numpy.testing.assert_array_equal(numpy.signbit(got[got == 0]), numpy.signbit(want[got == 0]))


@pytest.mark.parametrize("name", ML_DTYPES)
def test_against_ml_dtypes(name):
    dtype, fields = getattr(ml_dtypes, name), ML_DTYPES[name]
    bits = ml_dtypes.finfo(dtype).bits
    values = numpy.arange(1 << bits, dtype=numpy.uint8).view(dtype).astype(numpy.float32)
    assert_same_values(decoded(fields, bits), values)
    has_nan = numpy.isnan(values).any()
    x = numpy.append(boundaries(values), numpy.float32([numpy.nan] * int(has_nan)))
    codes = cast(fields, bits, x, overflow="nonfinite" if has_nan else "saturate")
    assert_same_values(values[codes], x.astype(dtype).astype(numpy.float32))


def gfloat_formats():
    for bits, domain in itertools.product(range(3, 9), gfloat.Domain):
        for precision in range(1, bits):
            specials = "p3109" if domain == gfloat.Domain.Extended else "fnuz"
            info = format_info_p3109(bits, precision, domain=domain)
            yield pytest.param(
                info, f"exponent={bits - precision} mantissa={precision - 1} specials={specials}", id=info.name
            )
    for exponent, mantissa, bias in [(3, 4, 3), (3, 2, -5), (2, 2, 40)]:
        for specials, nans in [("ieee", 2**mantissa - 1), ("fn", 1), ("finite", 0)]:
            info = gfloat.FormatInfo(
                f"e{exponent}m{mantissa}-{specials}-{bias}",
                k=1 + exponent + mantissa,
                precision=1 + mantissa,
                bias=bias,
                is_signed=True,
                domain=gfloat.Domain.Extended if specials == "ieee" else gfloat.Domain.Finite,
                has_nz=True,
                num_high_nans=nans,
                has_subnormals=True,
                is_twos_complement=False,
            )
            yield pytest.param(
                info, f"exponent={exponent} mantissa={mantissa} specials={specials} bias={bias}", id=info.name
            )


@pytest.mark.parametrize(("info", "fields"), list(gfloat_formats()))
def test_against_gfloat(info, fields):
    values = numpy.array([gfloat.decode_float(info, code).fval for code in range(1 << info.k)])
    assert_same_values(decoded(fields, info.k), values)
    has_nan = info.num_nans > 0
    x = numpy.append(boundaries(values), numpy.float32([numpy.nan] * has_nan))
    for (rounding, mode), saturates in itertools.product(MODES.items(), [True, False][: 1 + has_nan]):
        codes = cast(fields, info.k, x, rounding=rounding, overflow="saturate" if saturates else "nonfinite")
        assert_same_values(values[codes], gfloat.round_ndarray(info, x.astype(numpy.float64), mode, saturates))


def test_a_product_is_that_of_ml_dtypes_values():
    """Sums of 64 such products are exact in a double."""
    a, b = numpy.random.default_rng(1).normal(size=(2, 5, 64)).astype(ml_dtypes.float8_e3m4)
    d = quantcheck.reference("gemm:scaling=none,model=exact,out=f32", {"a": a, "b": b})["d"]
    assert_same_values(d, (a.astype(numpy.float64) @ b.astype(numpy.float64).T).astype(numpy.float32))


def test_a_kernel_is_swept_and_its_failure_needs_no_definitions():
    def kernel(x):
        return {"q": x.astype(ml_dtypes.float8_e3m4)}

    with numpy.errstate(invalid="ignore"):
        assert len(quantcheck.verify(kernel, "cast:element=e3m4,overflow=nonfinite", definitions=DEFINITIONS)) > 20
    (result,) = quantcheck.run(kernel, "cast:element=e3m4,pattern=huge,shape=1x64", definitions=DEFINITIONS)
    assert result.failed
    assert "overflow=nonfinite" in str(result)
    assert quantcheck.run(kernel, result.case)[0].failed


def test_an_array_of_one_format_is_not_read_as_another():
    x = numpy.float32([0, 0])
    with pytest.raises(ValueError, match=r"is e3m4_ieee_b3 .* needs e3m4_ieee_b4"):
        quantcheck.assert_matches("cast:element=e3m4_ieee_b4", {"x": x}, {"q": x.astype(ml_dtypes.float8_e3m4)})


def test_a_built_in_type_serves_the_same_definition_alone():
    x = numpy.float32([0.3, 240])
    q = x.astype(ml_dtypes.float8_e4m3fnuz)
    quantcheck.assert_matches("cast:element=e4m3_fnuz_b8", {"x": x}, {"q": q})
    with pytest.raises(ValueError, match="needs e4m3_p3109_b8"):
        quantcheck.assert_matches("cast:element=e4m3_p3109_b8", {"x": x}, {"q": q})


def test_narrow_integers_are_read_as_values_or_as_codes():
    x = numpy.float32([-40, -3.5, -0.5, 2.5, 30.6, 99])
    for element, largest in [("int6", 31), ("int3", 3)]:
        values = numpy.clip(numpy.rint(x), -largest, largest).astype(numpy.int8)
        quantcheck.assert_matches(f"cast:element={element}", {"x": x}, {"q": values})
        quantcheck.assert_matches(f"cast:element={element}", {"x": x}, {"q": values.view("u1") & 2 * largest + 1})
        assert quantcheck.explain(f"cast:element={element}", {"x": x}, {"q": -values}).failed
    two_bits = numpy.clip(numpy.rint(x), -1, 1).astype(ml_dtypes.int2)
    quantcheck.assert_matches("cast:element=int2", {"x": x}, {"q": two_bits})
    assert quantcheck.reference("cast:element=int2", {"x": x})["q"].tolist() == two_bits.tolist()


def test_definitions_serve_recipes_layouts_and_wildcards(tmp_path):
    path = tmp_path / "chip.txt"
    path.write_text(DEFINITIONS)
    elements = [case.keys["element"] for case in quantcheck.cases("cast:element=*,shape=1x4", definitions=path)]
    assert elements[-2:] == ["e3m4:e3m4_ieee_b3", "fp3:e2m0_finite_b1"]
    x = quantcheck.make_inputs("mine", shape=(20, 96), input="f32", definitions=path)["x"]
    plain = quantcheck.reference("mine", {"x": x}, definitions=path)
    scales = plain["scale"].reshape(20, 3)
    assert_same_values(plain["q"], (x / scales.repeat(32, 1)).astype(ml_dtypes.float8_e3m4))
    tiled = numpy.pad(scales, ((0, 12), (0, 1))).reshape(2, 16, 2, 2).transpose(0, 2, 1, 3).ravel()
    quantcheck.assert_matches("mine", {"x": x}, {**plain, "scale": tiled}, layout="tile", definitions=path)
    with pytest.raises(ValueError, match="line 2: specials must be"):
        quantcheck.cases("cast", definitions="[format x] exponent=3 mantissa=4\nspecials=odd")


def test_lines_may_end_in_returns():
    x = numpy.float32([0.3, 20])
    q = quantcheck.reference(
        "block=row # a token\rout.q = e3m4(in.x)", {"x": x}, definitions=DEFINITIONS.replace("\n", "\r")
    )["q"]
    assert q.astype(numpy.float32).tolist() == [0.296875, 15.5]
