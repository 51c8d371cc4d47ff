import os
import pickle
import time

import numpy as np
import pytest
import torch
from datasets import Dataset
from transformers import AutoConfig, AutoModelForSeq2SeqLM, Seq2SeqTrainer, Seq2SeqTrainingArguments, TrainerCallback

from hf_robust_mt import (
    DataCollatorForNoisySeq2Seq,
    InputError,
    NoiseConfig,
    NoiseModel,
    RobustMTConfig,
    RobustMTForConditionalGeneration,
    RobustSeq2SeqTrainer,
    RobustSeq2SeqTrainingArguments,
    Translator,
    train_tokenizer,
)
from hf_robust_mt.evaluation.scores import score_corpus
from hf_robust_mt.training.batching import LengthSortedBatchSampler
from hf_robust_mt.training.validation import Validator


class RecordingTrainer(RobustSeq2SeqTrainer):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.batches, self.learning_rates = [], []

    def training_step(self, model, inputs, *args):
        self.batches.append([tuple(row[row != 0].tolist()) for row in inputs["input_ids"]])
        self.learning_rates.append(self.optimizer.param_groups[0]["lr"])
        return super().training_step(model, inputs, *args)


class StopAtStep(TrainerCallback):
    def __init__(self, step):
        self.step = step

    def on_step_end(self, args, state, control, **kwargs):
        control.should_training_stop |= state.global_step == self.step


def create_dataset(pairs):
    return Dataset.from_list([{"source": source, "target": target} for source, target in pairs])


@pytest.fixture(scope="module")
def tokenizer(task):
    return train_tokenizer(*zip(*task.generate_pairs(200, seed=0), strict=True))


@pytest.fixture(scope="module")
def noise_model(task):
    sources = [source for source, _ in task.generate_pairs(200, seed=0)]
    return NoiseModel.from_texts(sources, NoiseConfig(kind="unigram", tau=0.3))


@pytest.fixture
def create_trainer(tokenizer, noise_model, task, tmp_path):
    def create_with_settings(
        *, model=None, dataset=None, arguments_class=RobustSeq2SeqTrainingArguments, callbacks=(), **settings
    ):
        torch.manual_seed(0)
        sizes = {"vocab_size": tokenizer.vocab_size, "target_vocab_size": tokenizer.target_vocab_size}
        sizes |= {"embedding_size": 16, "encoder_hidden_size": 8, "decoder_hidden_size": 16}
        model = model or RobustMTForConditionalGeneration(RobustMTConfig(**sizes))
        defaults = {"output_dir": tmp_path, "use_cpu": True, "per_device_train_batch_size": 2, "learning_rate": 1e-2}
        return RecordingTrainer(
            model,
            arguments_class(**defaults | settings),
            data_collator=DataCollatorForNoisySeq2Seq(tokenizer, model=model, noise_model=noise_model),
            train_dataset=dataset or create_dataset(task.generate_pairs(8, seed=1)),
            eval_dataset=create_dataset(task.generate_pairs(5, seed=2)),
            callbacks=list(callbacks),
        )

    return create_with_settings


@pytest.mark.parametrize(
    ("stop_step", "settings"),
    [
        (6, {"arguments_class": Seq2SeqTrainingArguments}),
        (4, {"noise_start_fraction": 0.6, "eval_strategy": "steps", "eval_steps": 3}),
        (5, {"per_device_train_batch_size": 1, "gradient_accumulation_steps": 2}),
    ],
)
def test_resumed_run_equals_an_uninterrupted_run(create_trainer, tmp_path, stop_step, settings):
    settings = {"num_train_epochs": 3, "save_steps": stop_step, **settings}
    expected = create_trainer(output_dir=tmp_path / "expected", **settings)
    expected_output = expected.train()
    interrupted = create_trainer(callbacks=[StopAtStep(stop_step)], **settings)
    interrupted.train()
    (tmp_path / "checkpoint-11").mkdir()  # An incomplete checkpoint is skipped.
    resumed = create_trainer(**settings)
    resumed_output = resumed.train(resume_from_checkpoint=True)
    assert (interrupted.state.global_step, resumed.state.global_step) == (stop_step, 12)
    assert interrupted.batches + resumed.batches == expected.batches
    assert interrupted.learning_rates + resumed.learning_rates == expected.learning_rates
    assert resumed_output.metrics["train_target_tokens"] == expected_output.metrics["train_target_tokens"]
    torch.testing.assert_close(resumed.model.state_dict(), expected.model.state_dict(), atol=0, rtol=0)


def test_saved_weights_follow_the_umask(create_trainer, tmp_path):
    previous_umask = os.umask(0o027)
    try:
        create_trainer().save_model(str(tmp_path / "saved"))
    finally:
        os.umask(previous_umask)
    assert (tmp_path / "saved/model.safetensors").stat().st_mode & 0o777 == 0o640


def test_resume_from_the_last_step_trains_no_further(create_trainer):
    create_trainer(max_steps=3).train()
    resumed = create_trainer(max_steps=3)
    assert resumed.train(resume_from_checkpoint=True).global_step == 3
    assert resumed.batches == []


def test_noise_is_independent_of_workers_and_new_for_each_copy_and_epoch(create_trainer):
    dataset = create_dataset([("red dog sees blue cat " * 4, "gut")] * 64)
    settings = {"dataset": dataset, "per_device_train_batch_size": 64, "num_train_epochs": 2, "save_strategy": "no"}
    trainer = create_trainer(**settings)
    worker_trainer = create_trainer(dataloader_num_workers=2, dataloader_persistent_workers=True, **settings)
    trainer.train()
    worker_trainer.train()
    first_epoch, second_epoch = map(set, trainer.batches)
    assert trainer.batches == worker_trainer.batches
    assert min(len(first_epoch), len(second_epoch), len(second_epoch - first_epoch)) >= 32


def test_noise_starts_at_the_configured_fraction(create_trainer, tokenizer):
    source = "red dog sees blue cat " * 8
    trainer = create_trainer(dataset=create_dataset([(source, "gut")] * 8), max_steps=12, noise_start_fraction=0.5)
    trainer.train()
    clean_batch = [tuple(tokenizer(source)["input_ids"])] * 2
    assert [batch == clean_batch for batch in trainer.batches] == [True] * 6 + [False] * 6


def test_token_count_includes_end_of_sentence_and_no_padding(create_trainer):
    dataset = create_dataset([("good", "gut"), ("red dog sees", "rot hund sieht")])
    assert create_trainer(dataset=dataset, max_steps=3).train().metrics["train_target_tokens"] == 3 * (2 + 4)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_validation_equals_translating_and_scoring(create_trainer, model_directory, batch_size):
    translator = Translator.from_pretrained(model_directory, device="cpu")
    sources = ["good", "red dog sees blue cat", "green bird finds tree. good night."]
    targets = ["ja", "rot hund sieht blau katze sehr langer Satz", "Grün vogel findet baum. Gut nacht."]
    dataset = create_dataset(zip(sources, targets, strict=True))
    trainer = create_trainer(model=translator.model, per_device_eval_batch_size=batch_size, predict_with_generate=True)
    trainer.data_collator.tokenizer = translator.tokenizer
    translations = translator.translate_segments(sources)
    expected = score_corpus(translations, [targets], lowercase=True)
    metrics = trainer.evaluate(dataset)
    assert 30 < expected.bleu < 100
    assert (metrics["eval_bleu"], metrics["eval_ngram_precision"], metrics["eval_length_ratio"]) == pytest.approx(
        (expected.bleu, expected.ngram_precision, expected.length_ratio)
    )
    predictions = trainer.predict(dataset.select([0, 1])).predictions
    assert translator.tokenizer.decode(predictions, skip_special_tokens=True) == translations[:2]


def test_evaluation_batches_are_clean_and_ordered(create_trainer, tokenizer):
    trainer = create_trainer(train_sampling_strategy="group_by_length")
    expected_ids = tokenizer(list(trainer.eval_dataset["source"]), padding=True)["input_ids"]
    for loader in (trainer.get_eval_dataloader(), trainer.get_test_dataloader(trainer.eval_dataset)):
        assert next(iter(loader))["input_ids"].tolist() == expected_ids


def test_stock_trainer_with_noise_is_an_error(create_trainer, tmp_path):
    trainer = create_trainer()
    arguments = Seq2SeqTrainingArguments(tmp_path, use_cpu=True, remove_unused_columns=False)
    stock_trainer = Seq2SeqTrainer(trainer.model, arguments, trainer.data_collator, eval_dataset=trainer.eval_dataset)
    with pytest.raises(InputError, match="RobustSeq2SeqTrainer"):
        stock_trainer.evaluate()


@pytest.mark.parametrize("architecture", ["t5", "m2m_100"])
def test_another_architecture_trains_and_validates(create_trainer, tokenizer, architecture):
    settings = {"pad_token_id": 0, "decoder_start_token_id": 2, "eos_token_id": 3, "d_model": 16}
    sizes = {"t5": {"d_ff": 16, "num_layers": 1}, "m2m_100": {"encoder_layers": 1, "decoder_layers": 1}}[architecture]
    config = AutoConfig.for_model(architecture, vocab_size=tokenizer.target_vocab_size, **settings, **sizes)
    trainer = create_trainer(model=AutoModelForSeq2SeqLM.from_config(config), max_steps=30, label_smoothing_factor=0.1)
    initial_loss = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < initial_loss - 0.5
    assert len(pickle.dumps(trainer.data_collator)) < 4 * trainer.model.num_parameters()


def test_best_checkpoint_is_the_last_best_one_after_the_start_of_noise(create_trainer, monkeypatch):
    losses = iter([1.0, 2.0, 3.0, 3.0, 4.0])
    monkeypatch.setattr(Validator, "compute_loss_metrics", lambda validator: {"loss": next(losses)})
    settings = {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True, "prediction_loss_only": True}
    trainer = create_trainer(max_steps=10, noise_start_fraction=0.5, **settings)
    trainer.train()
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-8")


def test_marian_language_token_is_never_noised(tokenizer, noise_model):
    collator = DataCollatorForNoisySeq2Seq(tokenizer, noise_model=noise_model)
    examples = [{"source": ">>deu<< red dog", "target": "rot", "noise_key": (0, 0, index)} for index in range(50)]
    sources = {collator.create_source(example) for example in examples}
    assert len(sources) > 5
    assert all(source.startswith(">>deu<< ") for source in sources)


def test_prefix_is_never_noised(tokenizer):
    noise_model = NoiseModel.from_texts([], NoiseConfig(kind="deletion", tau=1.0))
    collator = DataCollatorForNoisySeq2Seq(tokenizer, noise_model=noise_model, source_prefix="good night ")
    batch = collator([{"source": "red dog", "target": "rot", "noise_key": (0, 0, index)} for index in range(20)])
    assert batch["input_ids"][:, :2].unique(dim=0).tolist() == [tokenizer("good night")["input_ids"][:2]]
    assert set(batch["attention_mask"].sum(dim=1).tolist()) == {3, 4, 5}


@pytest.mark.parametrize(("source", "punctuated_source"), [("Red, dog?", "Red, dog?"), ("red dog", "red dog?")])
def test_punctuation_dropout_gives_both_forms(tokenizer, source, punctuated_source):
    collator = DataCollatorForNoisySeq2Seq(tokenizer, punctuation_dropout=0.7)
    examples = [{"source": source, "target": "Rot hund?", "noise_key": (0, 0, index)} for index in range(1000)]
    sources = [collator.create_source(example) for example in examples]
    assert set(sources) == {"red dog", punctuated_source}
    assert sources.count("red dog") == pytest.approx(700, abs=45)


def test_learning_rate_halves_and_adam_restarts_after_two_stale_epochs(create_trainer, monkeypatch):
    settings = {"lr_scheduler_type": "constant", "eval_strategy": "epoch", "metric_for_best_model": "loss"}
    settings |= {"restart_after_evaluations": 2, "max_restart_count": 1, "per_device_train_batch_size": 8}
    trainer = create_trainer(num_train_epochs=20, **settings)
    losses = iter([5.0, 6.0, 4.0, 4.5, 4.0, 3.0, 3.5, 3.5])
    adam_steps = []

    def compute_loss_metrics(validator):
        adam_steps.append(int(next(iter(trainer.optimizer.state.values()))["step"]))
        return {"loss": next(losses)}

    monkeypatch.setattr(Validator, "compute_loss_metrics", compute_loss_metrics)
    trainer.train()
    assert trainer.learning_rates == [1e-2] * 5 + [5e-3] * 3
    assert adam_steps == [1, 2, 3, 4, 5, 1, 2, 3]


def test_schedule_follows_the_clock(create_trainer, monkeypatch):
    settings = {"max_steps": 10_000, "max_minutes": 1, "warmup_steps": 0.2, "logging_steps": 0.25}
    trainer = create_trainer(**settings)
    monkeypatch.setattr(time, "monotonic", lambda: 3.0 * len(trainer.batches))  # Each step takes 3 seconds.
    trainer.train()
    expected_factors = [step / 4 for step in range(4)] + [(20 - step) / 16 for step in range(4, 20)]
    assert trainer.learning_rates == pytest.approx([1e-2 * factor for factor in expected_factors], abs=1e-6)
    assert [entry["step"] for entry in trainer.state.log_history if "loss" in entry] == [5, 10, 15, 20]


@pytest.mark.parametrize("process_count", [1, 3])
def test_token_batches_cover_each_example_within_the_budget(process_count):
    lengths = np.random.default_rng(0).integers(1, 30, size=(1000, 2))
    options = {"max_token_count": 200, "max_sentence_count": 8, "seed": 0, "process_count": process_count}
    samplers = [LengthSortedBatchSampler(lengths, process_index=index, **options) for index in range(process_count)]
    epochs = []
    for epoch in range(2):
        batches = []
        for sampler in samplers:
            sampler.epoch = epoch
            batches += [[key.example_index for key in batch] for batch in sampler]
        assert len(batches) == len(samplers[0]) * process_count
        assert max(len(batch) * lengths[batch].max() for batch in batches) <= 200
        distinct_batches = set(map(tuple, batches))
        assert len(batches) - len(distinct_batches) < process_count
        assert sorted(index for batch in distinct_batches for index in batch) == list(range(1000))
        epochs.append(batches)
    assert epochs[0] != epochs[1]
