"""The tokenizer and the untrained model for a recipe and a corpus."""

import math

import numpy as np
from datasets import Dataset
from transformers import set_seed

from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.generation import EXTRA_LENGTH
from hf_robust_mt.modeling.modeling_robust_mt import RobustMTForConditionalGeneration
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.progress import track_progress
from hf_robust_mt.text.segmentation import count_words
from hf_robust_mt.training.batching import LENGTH_SAMPLE_PAIR_COUNT, measure_token_lengths, sample_rows
from hf_robust_mt.training.dropout_schedule import select_dropout
from hf_robust_mt.training.recipe import Recipe
from hf_robust_mt.training.tokenizer_training import train_tokenizer

MAX_TOKENIZER_PAIR_COUNT = 500_000
# The length limits of the model cover this percentile of the training pairs.
COVERED_PERCENTILE = 99.9


def create_model(
    recipe: Recipe, dataset: Dataset, seed: int
) -> tuple[RobustMTForConditionalGeneration, RobustMTTokenizer]:
    with track_progress("Training the vocabularies"):
        columns = sample_rows(dataset, MAX_TOKENIZER_PAIR_COUNT)[:]
        tokenizer = train_tokenizer(columns["source"], columns["target"], recipe.tokenizer)
    length_sample = sample_rows(dataset, LENGTH_SAMPLE_PAIR_COUNT)
    source_lengths, target_lengths = measure_token_lengths(length_sample, tokenizer).T
    length_ratio = math.ceil(np.percentile((target_lengths - EXTRA_LENGTH) / source_lengths, COVERED_PERCENTILE))
    word_counts = [count_words(source) for source in length_sample[:]["source"]]
    fitted_settings = {
        "vocab_size": tokenizer.vocab_size,
        "target_vocab_size": tokenizer.target_vocab_size,
        "max_source_word_count": math.ceil(np.percentile(word_counts, COVERED_PERCENTILE)),
        "dropout": select_dropout(len(dataset)),
        "max_length_ratio": max(RobustMTConfig.max_length_ratio, length_ratio),
    }
    set_seed(seed)
    model = RobustMTForConditionalGeneration(RobustMTConfig(**fitted_settings | recipe.model))
    model.generation_config.length_penalty = float(recipe.length_penalties[0])
    return model, tokenizer
