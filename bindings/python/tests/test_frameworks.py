import numpy
import pytest
import quantcheck
from sample_kernels import CAST, TOKEN, sample, token


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request, torch):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


def needs(torch, dtype):
    return getattr(torch, dtype, None) or pytest.skip(f"this PyTorch has no {dtype}")


def test_torch_views_go_in_and_tensors_come_out(torch, device):
    values = sample(64, 8)
    x = torch.from_numpy(values.astype(numpy.float32)).to(device, torch.bfloat16).requires_grad_().T[::2]
    got = quantcheck.reference(TOKEN, {"x": x})
    assert got["q"].device == x.device and got["q"].dtype == getattr(torch, "float8_e4m3fn", torch.uint8)
    assert got["q"].view(torch.uint8).cpu().numpy().tobytes() == token(values.T[::2])["q"].tobytes()
    assert quantcheck.assert_matches(TOKEN, {"x": x}, got | {"q": got["q"].T.contiguous().T})


def test_torch_fp4(torch, device):
    fp4 = needs(torch, "float4_e2m1fn_x2")
    x = torch.tensor([[6.0, -0.5] * 16] * 2, device=device)
    got = quantcheck.reference("mx", {"x": x}, element="e2m1")
    assert (got["q"].dtype, got["scale"].dtype) == (fp4, torch.float8_e8m0fnu)
    assert got["q"].view(torch.uint8).tolist() == [[0x97] * 16] * 2
    half = {"q": got["q"][::2], "scale": got["scale"][::2]}
    assert torch.equal(quantcheck.reference("dequantize:recipe=mx,element=e2m1,out=f32", half)["x"], x[::2])


def test_torch_writes_into_guarded_outputs(torch, device):
    def kernel(x, out, extra=0):
        out["q"].copy_(x.clamp(-127, 127).round())
        out["q"].as_strided((extra,), (1,), out["q"].storage_offset() + x.numel()).zero_()

    case = "cast:element=int8,input=f32,pattern=ties"
    assert all(quantcheck.verify(kernel, case + ",shape=1x1|0x4|4x0|2x3x37,stride=+0|+3", device=device))
    with pytest.raises(quantcheck.Mismatch, match="guard after the last row"):
        quantcheck.verify(lambda x, out: kernel(x, out, 1), case + ",shape=3x37", device=device)


def test_torchs_fp8_cast_is_right(torch, device):
    fp8 = needs(torch, "float8_e4m3fn")
    assert all(quantcheck.verify(lambda x: x.clamp(-448, 448).to(fp8), CAST, device=device))


def test_tensors_without_plain_data_are_refused(torch):
    x = torch.ones(4, 32)
    for bad in (x.to_sparse(), x.double(), x.to(torch.complex64), x.to("meta")):
        with pytest.raises((TypeError, ValueError)):
            quantcheck.reference("mx", {"x": bad})


def test_jax():
    jax = pytest.importorskip("jax")
    x = sample(4, 64)
    got = quantcheck.reference(TOKEN, {"x": jax.numpy.asarray(x)})
    assert isinstance(got["q"], jax.Array) and numpy.asarray(got["q"]).tobytes() == token(x)["q"].tobytes()

    def kernel(x):
        return jax.numpy.clip(x, -448, 448).astype(jax.numpy.float8_e4m3fn)

    assert all(quantcheck.verify(kernel, CAST + ",shape=3x37", device="jax"))
