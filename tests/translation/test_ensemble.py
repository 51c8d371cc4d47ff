import copy

import pytest
import torch

from hf_robust_mt import InputError, Translator
from hf_robust_mt.cli.main import main
from hf_robust_mt.translation.loading import load_model


@pytest.mark.parametrize("fixture_name", ["model_directory", "t5_directory"])
def test_ensemble_scores_the_mean_probability(request, fixture_name, disable_loop_control):
    model, tokenizer = load_model(request.getfixturevalue(fixture_name))
    other_model = copy.deepcopy(model)
    torch.manual_seed(0)
    with torch.no_grad():
        for parameter in other_model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
    sequences = []
    translator = Translator(model, tokenizer, other_models=[(other_model, tokenizer)])
    decode = tokenizer.decode
    tokenizer.decode = lambda rows, **options: sequences.append(rows[0]) or decode(rows, **options)
    [[candidate], _] = translator.generate_n_best_lists(["red dog", "a longer source"], n_best=1, num_beams=3)
    labels, inputs = torch.tensor(sequences[-1:]), tokenizer(["red dog"], return_tensors="pt")
    probabilities = sum(item(**inputs, labels=labels).logits.softmax(dim=-1) for item in (model, other_model)) / 2
    expected = probabilities.gather(2, labels[:, :, None]).log().sum().item()
    assert candidate.log_probability == pytest.approx(expected, abs=1e-3)


def test_command_takes_several_models(model_directory, tmp_path, capsys):
    (tmp_path / "input").write_text("Red dog?\n\n")
    assert main(["translate", "--model", *[str(model_directory)] * 2, "--input", str(tmp_path / "input")]) == 0
    assert capsys.readouterr().out == "Rot hund?\n\n"


def test_different_target_vocabularies_are_rejected(model_directory, t5_directory):
    with pytest.raises(InputError, match="models 1 and 2 of the ensemble have different target vocabularies"):
        Translator.from_pretrained(model_directory, t5_directory)
