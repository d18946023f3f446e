"""The parts of `quantcheck quality` that come before a model: its recipes, and what it refuses."""

import importlib.util
from pathlib import Path

import ml_dtypes
import numpy
import pytest
from quantcheck.quality import main
from quantcheck.quality._recipes import choose_recipes

MINE = "# ours\n[mine] block=1x32\nout.scale = amax(in.x) / 127\nout.q = int8(in.x / out.scale)\n"


@pytest.mark.parametrize(
    ("name", "bits", "decibels"),
    [
        ("mxfp4", 4.25, 18.8),
        ("fp8-token", 8.125, 31.6),
        ("ct-int4", 4.25, 19.2),
        ("te-nvfp4-rht", 4.5, 20.4),
        ("te-nvfp4-4over6", 4.5, 21.1),
        ("mine", 9, 45.4),
    ],
)
def test_a_round_trip_has_its_formats_size_and_noise(name, bits, decibels):
    (recipe,) = choose_recipes([name], MINE)
    values = numpy.random.default_rng(1).standard_normal((64, 256), numpy.float32)
    restored, size = recipe.round_trip(values)
    assert 8 * size / values.size == pytest.approx(bits, abs=0.01)
    assert -10 * numpy.log10(numpy.square(restored - values).mean()) == pytest.approx(decibels, abs=0.5)
    for type, dtype in (("bf16", ml_dtypes.bfloat16), ("f16", numpy.float16)):
        restored, _ = recipe.round_trip(values.astype(dtype).view(numpy.int16), type)
        noise = numpy.square(restored - values.astype(dtype).astype(numpy.float32)).mean()
        assert -10 * numpy.log10(noise) == pytest.approx(decibels, abs=0.5)
    assert recipe.serves_activations == (name != "ct-int4")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "needs transformers: install the package with its extra [quality]"),
        (["empty"], "empty: the file is empty"),
        (["absent"], "No such file"),
        (["--recipe=mxfp5"], "the recipe 'mxfp5' cannot"),
        (["--recipe=static"], "the recipe 'static' cannot"),
        (["--recipe=block=row; out.scale = amax(in.x); out.q = int8(in.x * 100)"], "do not stand for the values"),
        (["--budget=-1"], "a positive size"),
    ],
)
def test_bad_input_gets_one_clear_line(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name == "torch")
    Path("empty").write_text(" \n")
    assert main(["model", *arguments]) == 2
    said = capsys.readouterr().err
    assert cause in said and said.count("\n") == 1
