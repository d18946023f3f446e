"""`quantcheck quality` on tiny models, against fake quantization that is written here in PyTorch alone."""

import copy
import json
import math
import subprocess
from pathlib import Path

import pytest
import quantcheck.quality
from quantcheck import _native
from quantcheck.quality import main

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
tokenizers = pytest.importorskip("tokenizers")

TEXT = Path(quantcheck.quality.__file__).with_name("text.txt").read_text()
TOKENS, WINDOW = 1024, 128
INT4_BY_ROWS = "block=row; out.scale = amax(in.x) / 7; out.q = int4(in.x / out.scale)"


def save(network, folder):
    letters = tokenizers.Tokenizer(tokenizers.models.BPE({chr(code): code for code in range(128)}, []))
    transformers.PreTrainedTokenizerFast(tokenizer_object=letters).save_pretrained(folder)
    network.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = transformers.LlamaConfig(
        vocab_size=128,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.1,
    )
    return transformers.LlamaForCausalLM(config).eval().requires_grad_(False)


@pytest.fixture(scope="module")
def folder(network, tmp_path_factory):
    return save(network, tmp_path_factory.mktemp("model"))


def measure(folder, out, *options):
    assert (
        main([str(folder), f"--tokens={TOKENS}", f"--window={WINDOW}", f"--out={out}", "--device=cpu", *options])
        == 0
    )
    lines = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()[1:]]
    return {(line["recipe"], line.get("quantized")): line for line in lines}


def fp8_by_rows(x):
    scale = x.abs().amax(-1, keepdim=True) / 448
    return (x / scale).to(torch.float8_e4m3fn).float() * scale


def int4_by_rows(x):
    scale = x.abs().amax(-1, keepdim=True) / 7
    return (x / scale).round() * scale


def nearest_fp4(x):
    step = torch.where(x.abs() < 2, 0.5, torch.where(x.abs() < 4, 1.0, 2.0))
    return ((x / step).round() * step).clamp(-6, 6)


def mxfp4(x):
    blocks = x.reshape(-1, 32)
    scale = torch.exp2(blocks.abs().amax(-1, keepdim=True).log2().floor() - 2)
    return (nearest_fp4(blocks / scale) * scale).reshape(x.shape)


def nvfp4(x):
    """In Transformer Engine's order, which decides the many ties among values of 8 bits."""
    blocks, gain = x.reshape(-1, 16), torch.tensor(448.0 * 6) / x.abs().max()
    scale = (blocks.abs().amax(-1, keepdim=True) / 6 * gain).to(torch.float8_e4m3fn).float()
    return (nearest_fp4(blocks * (1 / (scale * (1 / gain)))) * scale * (1 / gain)).reshape(x.shape)


def rotated_nvfp4(x):
    signs = [[(-1) ** ((i & j).bit_count() + (0xD7E8 >> i)) / 4 for j in range(16)] for i in range(16)]
    rotation = torch.tensor(signs)
    rotated = (x.reshape(-1, 16).bfloat16().float() @ rotation).bfloat16().float()
    return (nvfp4(rotated) @ rotation.T).reshape(x.shape)


def faked(network, quantize, activations=False, only=lambda name: True):
    network = copy.deepcopy(network)
    for name, module in network.named_modules():
        if isinstance(module, torch.nn.Linear) and name != "lm_head" and only(name):
            module.weight.copy_(quantize(module.weight))
            if activations:
                module.register_forward_pre_hook(lambda _, inputs: quantize(inputs[0]))
    return network


def figures(network, changed):
    ids = torch.tensor(list(TEXT.encode()[:TOKENS])).reshape(-1, 1, WINDOW)
    p, q = (
        torch.cat([each(x).logits[0, :-1] for x in ids]).double().log_softmax(-1) for each in (network, changed)
    )
    return {
        "kl": float(torch.nn.functional.kl_div(q, p, log_target=True, reduction="batchmean")),
        "perplexity": math.exp(torch.nn.functional.nll_loss(q, ids[..., 1:].flatten())),
        "top1": float((p.argmax(-1) == q.argmax(-1)).double().mean()),
    }


def assert_agrees(result, wanted):
    for name, value in wanted.items():
        estimate, low, high = result[name]
        assert estimate == pytest.approx(value, rel=0.01), name
        assert low < estimate < high


@pytest.mark.parametrize(
    ("recipe", "quantize"),
    [
        ("fp8-token", fp8_by_rows),
        ("mxfp4", mxfp4),
        ("nvfp4", nvfp4),
        ("te-nvfp4-rht", rotated_nvfp4),
        (INT4_BY_ROWS, int4_by_rows),
    ],
)
def test_the_figures_are_those_of_fake_quantization(network, folder, tmp_path, recipe, quantize):
    results = measure(folder, tmp_path, "--recipe", recipe, "--no-plan")
    name = "formula-1" if recipe == INT4_BY_ROWS else recipe
    for mode in ("weights", "both"):
        assert_agrees(results[name, mode], figures(network, faked(network, quantize, mode == "both")))


def test_a_recipe_that_changes_nothing_has_no_divergence(network, tmp_path):
    on_the_grid = save(faked(network, mxfp4), tmp_path / "model")
    results = measure(on_the_grid, tmp_path, "--recipe=ct-int4 block=1x32", "--recipe=mxfp4", "--no-plan")
    assert results["ct-int4 block=1x32", "weights"]["kl"][1] > 0
    assert ("ct-int4 block=1x32", "both") not in results
    for result in (results["unquantized", None], results["mxfp4", "weights"]):
        assert (result["kl"], result["top1"], result["perplexity_ratio"]) == ([0, 0, 0], [1, 1, 1], [1, 1, 1])
    linear = 2 * (4 * 64 * 64 + 3 * 64 * 128)
    assert results["unquantized", None]["bytes"] - results["mxfp4", "weights"]["bytes"] == linear * (32 - 4.25) / 8


def test_the_plan_keeps_the_layers_that_matter_within_its_budget(network, folder, tmp_path, capsys):
    results = measure(folder, tmp_path, "--recipe=mxfp4", "--recipe=te-nvfp4-4over6", "--budget=0.16")
    plan = next(result for result in results.values() if "layers" in result)
    assert plan["made_of"] == "te-nvfp4-4over6"
    assert results["te-nvfp4-4over6", "weights"]["bytes"] < plan["bytes"] <= 160_000
    assert plan["kl"][0] < results["te-nvfp4-4over6", "weights"]["kl"][0] < results["mxfp4", "weights"]["kl"][0]
    assert "rests on end-to-end figures" in capsys.readouterr().out
    assert "For a budget of 0.16 MB" in (tmp_path / "index.html").read_text()

    plan = next(r for r in measure(folder, tmp_path, "--recipe=mxfp4", "--budget=0.16").values() if "layers" in r)
    assert_agrees(plan, figures(network, faked(network, mxfp4, only=lambda name: name not in plan["wide"])))
    estimated = torch.tensor([layer["kl"] for layer in plan["layers"]])
    alone = [faked(network, mxfp4, only=layer["name"].__eq__) for layer in plan["layers"]]
    measured = torch.tensor([figures(network, changed)["kl"] for changed in alone])
    assert ((estimated / measured > 1 / 3) & (estimated / measured < 3)).all()
    assert torch.corrcoef(torch.stack([estimated, measured]).log())[0, 1] > 0.9


def test_weights_that_are_stored_transposed_are_quantized_along_their_inputs(tmp_path):
    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=128, n_embd=64, n_layer=1, n_head=2, initializer_range=0.1)
    network = transformers.GPT2LMHeadModel(config).eval().requires_grad_(False)
    changed = copy.deepcopy(network)
    for module in changed.modules():
        if isinstance(module, transformers.pytorch_utils.Conv1D):
            module.weight.copy_(mxfp4(module.weight.T).T)
    results = measure(save(network, tmp_path / "model"), tmp_path, "--recipe=mxfp4", "--no-plan")
    assert_agrees(results["mxfp4", "weights"], figures(network, changed))


def test_it_resumes_and_its_files_serve_the_other_commands(folder, tmp_path, capsys):
    first = measure(folder, tmp_path / "a", "--recipe=mxfp4", "--no-plan")
    assert "built-in" in capsys.readouterr().out
    journal = tmp_path / "a/progress.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert measure(folder, tmp_path / "a", "--recipe=mxfp4", "--no-plan") == first
    assert "resuming after 2 steps" in capsys.readouterr().out

    def program(*words):
        return subprocess.run([_native.program(), *words], cwd=tmp_path, capture_output=True, text=True)

    said = program("accuracy", folder, "--recipe=mxfp4", "--activations=a/activations.safetensors").stdout
    assert "real activations: the outputs of 14 layers" in said
    measure(folder, tmp_path / "b", "--recipe=mxfp4", "--no-plan")
    assert program("diff", "a", "b").returncode == 0
    results = tmp_path / "b/results.jsonl"
    results.write_text(results.read_text().replace('"kl":[', '"kl":[9,8,10,'))
    assert "Worse accuracy" in program("diff", "a", "b").stdout

    assert measure(folder, tmp_path / "a", "--recipe=mxfp4", "--no-plan", "--window=64") != first
    assert "resuming" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["./absent/model/folder"], "cannot load the model './absent/model/folder'"),
        (["."], "cannot load the model '.'"),
        (["MODEL", "short"], "an interval needs 16"),
        (["MODEL", "--device=abacus"], "cannot use the device"),
        (["MODEL", "--out=mine"], "quantcheck did not write it"),
    ],
)
def test_bad_input_gets_one_clear_line(folder, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    for name, text in {"short": "hello", "mine/activations.safetensors": "my own"}.items():
        Path(name).write_text(text)
    assert main([str(folder) if word == "MODEL" else word for word in arguments]) == 2
    said = capsys.readouterr().err
    assert cause in said and said.count("\n") == 1
    assert Path("mine/activations.safetensors").read_text() == "my own"
