import copy

import pytest
import torch
from torch import nn

from hf_robust_mt import RobustMTConfig, RobustMTForConditionalGeneration, Translator
from hf_robust_mt.translation import precision, quantization
from hf_robust_mt.translation.quantization import QuantizedWeight, quantize_model, supports_int8

pytestmark = pytest.mark.skipif(not supports_int8(torch.device("cpu")), reason="requires an x86 CPU with AVX2")


@pytest.fixture
def quantize_small_layers(monkeypatch):
    monkeypatch.setattr(quantization, "MIN_ELEMENT_COUNT", 1)


@pytest.mark.parametrize("has_bias", [True, False])
@torch.no_grad()
def test_quantized_layer_approximates_each_row_independently(has_bias):
    torch.manual_seed(0)
    layer = nn.Linear(256, 501, bias=has_bias)
    quantize_model(quantized_layer := copy.deepcopy(layer))
    inputs = torch.randn(2, 3, 256) * torch.tensor([0.0, 0.01, 100.0])[:, None]
    outputs, expected = quantized_layer(inputs), layer(inputs)
    assert not torch.equal(outputs, expected)
    assert ((outputs - expected).norm(dim=-1) <= 0.02 * expected.norm(dim=-1)).all()
    assert torch.equal(quantized_layer(inputs[1, 1]), outputs[1, 1])


@torch.no_grad()
def test_extreme_values_do_not_overflow():
    layer = nn.Linear(512, 256, bias=False)
    layer.weight.fill_(1)
    quantize_model(layer)
    torch.testing.assert_close(layer(torch.ones(3, 512)), torch.full((3, 256), 512.0))


def test_quantized_layer_can_be_trained_and_pickled(tmp_path):
    quantize_model(layer := nn.Linear(512, 256, bias=False))
    inputs = torch.ones(1, 512)
    with torch.no_grad():
        initial_outputs = layer(inputs)
    torch.save(layer, tmp_path / "layer.pt")
    layer(inputs).sum().backward()
    with torch.no_grad():
        layer.weight.add_(layer.weight.grad, alpha=1 / 512)
        torch.testing.assert_close(layer(inputs), initial_outputs + 1, atol=0.05, rtol=0)


def test_int8_translates_as_float32_at_any_batch_size(model_directory, task, quantize_small_layers):
    sources = [source for source, _ in task.generate_pairs(100, seed=9)]
    translator = Translator.from_pretrained(model_directory, precision="int8", device="cpu")
    assert isinstance(translator.model.decoder.get_output_weight(), QuantizedWeight)
    translations = translator.translate_segments(sources)
    expected = Translator.from_pretrained(model_directory, precision="fp32", device="cpu").translate_segments(sources)
    assert sum(map(str.__eq__, translations, expected)) >= 97
    assert translator.translate_segments(sources, batch_size=1) == translations


@torch.no_grad()
def test_int8_runs_another_architecture(t5_directory, quantize_small_layers):
    scores = [
        Translator.from_pretrained(t5_directory, precision=name, device="cpu")
        .model(torch.tensor([[4, 5, 1]]), labels=torch.tensor([[6, 7, 1]]))
        .loss.item()
        for name in ("fp32", "int8")
    ]
    assert 0 < abs(scores[0] - scores[1]) < 0.1


@pytest.mark.parametrize(
    ("settings", "expected"), [({}, "fp32"), ({"decoder_type": "input_feeding", "decoder_hidden_size": 512}, "int8")]
)
def test_auto_selects_int8_for_a_large_decoder(settings, expected):
    assert precision.select_precision(RobustMTForConditionalGeneration(RobustMTConfig(**settings))) == expected
