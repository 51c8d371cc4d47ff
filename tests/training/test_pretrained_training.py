"""The loss, the gradient and the saved weights of each architecture."""

import copy

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, PegasusConfig

from hf_robust_mt import DataCollatorForNoisySeq2Seq, RobustSeq2SeqTrainer, RobustSeq2SeqTrainingArguments
from hf_robust_mt.language_options import LanguageOptions
from hf_robust_mt.translation.loading import load_model
from tests.fixtures.pretrained_models import BART_SETTINGS, TOKENS, save_random_model

PAIRS = [("red", "rot"), ("good cat", "gut katze gut"), ("red dog sees", "rot hund sieht"), ("tree", "baum")]
EXAMPLES = [{"source": source, "target": target} for source, target in PAIRS]


@pytest.fixture
def pegasus_directory(marian_directory):
    settings = {"vocab_size": len(TOKENS), "tokenizer_class": "MarianTokenizer", **BART_SETTINGS}
    save_random_model(PegasusConfig(**settings), marian_directory)
    return marian_directory


@pytest.fixture
def untied_marian_directory(marian_directory):
    config = load_model(marian_directory)[0].config
    config.tie_word_embeddings = config.share_encoder_decoder_embeddings = False
    save_random_model(config, marian_directory)
    return marian_directory


def load_fixture(request, name):
    languages = LanguageOptions(source_language="eng_Latn", target_language="deu_Latn") if name == "nllb" else None
    return load_model(request.getfixturevalue(f"{name}_directory"), languages or LanguageOptions())


def create_trainer(model, tokenizer, directory, examples=EXAMPLES, **settings):
    settings = {"use_cpu": True, "save_strategy": "no", "per_device_train_batch_size": 1, **settings}
    collator = DataCollatorForNoisySeq2Seq(tokenizer, model)
    arguments = RobustSeq2SeqTrainingArguments(str(directory), **settings)
    return RobustSeq2SeqTrainer(model, arguments, data_collator=collator, train_dataset=examples)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("name", ["t5", "marian", "model"])
def test_accumulation_gives_the_mean_loss_and_its_gradient(request, tmp_path, name, smoothing):
    model, tokenizer = load_fixture(request, name)
    dropout_setting = {"dropout_rate" if name == "t5" else "dropout": 0.0}
    model = AutoModelForSeq2SeqLM.from_pretrained(model.name_or_path, **dropout_setting)
    reference_model, batch = copy.deepcopy(model), DataCollatorForNoisySeq2Seq(tokenizer, model)(EXAMPLES)
    logits = reference_model(**batch).logits.flatten(0, 1)
    expected_loss = torch.nn.functional.cross_entropy(logits, batch["labels"].flatten(), label_smoothing=smoothing)
    expected_loss.backward()
    settings = {"optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0, "gradient_accumulation_steps": 4}
    trainer = create_trainer(model, tokenizer, tmp_path, max_steps=1, label_smoothing_factor=smoothing, **settings)
    assert trainer.train().training_loss == pytest.approx(expected_loss.item(), rel=1e-4)
    initial_weight, weight = (item.get_input_embeddings().weight for item in (reference_model, model))
    torch.testing.assert_close(initial_weight - weight, initial_weight.grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ["marian", "untied_marian", "pegasus", "nllb", "t5"])
def test_saved_model_is_the_trained_one(request, tmp_path, name):
    model, tokenizer = load_fixture(request, name)
    positions = {key: value for key, value in model.state_dict().items() if "embed_positions" in key}
    expected_positions = {key: value.mul_(0.9).clone() for key, value in positions.items()}
    trainer = create_trainer(model, tokenizer, tmp_path / "out", max_steps=3, learning_rate=0.05, weight_decay=0.1)
    trainer.train()
    trainer.save_model()
    saved_model, batch = load_model(tmp_path / "out")[0], trainer.data_collator(EXAMPLES)
    torch.testing.assert_close(positions, expected_positions, atol=0, rtol=0)
    torch.testing.assert_close(saved_model.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert saved_model(**batch).loss.item() == pytest.approx(model.eval()(**batch).loss.item())


def test_pair_beyond_the_positions_is_skipped_and_not_cut(marian_directory, tmp_path, caplog):
    examples = [{"source": "a", "target": "b" * 60}, {"source": "a", "target": "bb"}]
    trainer = create_trainer(*load_model(marian_directory), tmp_path, examples, num_train_epochs=1)
    assert trainer.train().metrics["train_target_tokens"] == len("▁bb") + 1
    assert "skipped 1 training pairs that exceed the model's 48 positions" in caplog.text
