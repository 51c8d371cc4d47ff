"""A class-based language model (Brown et al. 1992) over induced word classes."""

import numpy as np
from numpy.typing import NDArray

from hf_robust_mt.language_models.base import Arrays, Scores, WordModel
from hf_robust_mt.language_models.kneser_ney import estimate_tables
from hf_robust_mt.language_models.ngram import pack_tables, score_ngrams, unpack_tables
from hf_robust_mt.language_models.words import END_ID, SPECIAL_WORDS, START_ID, UNKNOWN_ID, TokenIds

ITERATION_COUNT = 30
# Moving all words at once would oscillate.
MOVED_FRACTION = 0.5
SMOOTHING_COUNT = 0.1


class ClassModel(WordModel):
    """P(word | history) is P(its class | the classes of the history) * P(word | its class)."""

    type_name = "class"

    def score_tokens(self, token_ids: TokenIds) -> Scores:
        class_scores = score_ngrams(unpack_tables(self.arrays), self.arrays["class_ids"][token_ids])
        return class_scores + self.arrays["emissions"][token_ids[token_ids != START_ID]]


def estimate_class_arrays(token_ids: TokenIds, word_count: int, *, order: int, class_count: int, seed: int) -> Arrays:
    counts = np.bincount(token_ids, minlength=word_count)
    class_ids = induce_classes(token_ids, counts, class_count, np.random.default_rng(seed))
    # An unknown word is one more occurrence in the class with the most words.
    class_ids[UNKNOWN_ID] = np.bincount(class_ids[len(SPECIAL_WORDS) :]).argmax()
    counts[UNKNOWN_ID] += 1
    tables = estimate_tables(class_ids[token_ids], int(class_ids.max()) + 1, order)
    emissions = np.log(counts / np.bincount(class_ids, counts)[class_ids]).astype(np.float32)
    return {**pack_tables(tables), "class_ids": class_ids, "emissions": emissions}


def induce_classes(
    token_ids: TokenIds, counts: NDArray[np.int64], class_count: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """Raise the likelihood of a class bigram model, by moving words to the class that best predicts their neighbours.

    The special words keep classes of their own. An iteration takes O(bigram_count + word_count * class_count ** 2).
    """
    word_count, first_id = len(counts), len(SPECIAL_WORDS)
    class_count = min(class_count, word_count - first_id)
    is_bigram = token_ids[:-1] != END_ID
    keys, bigram_counts = np.unique_counts((token_ids[:-1].astype(np.int64) * word_count + token_ids[1:])[is_bigram])
    left_words, right_words = np.divmod(keys, word_count)
    class_ids, width = np.arange(word_count, dtype=np.int32), first_id + class_count
    # Each of the most frequent words starts a class, and all others start in the last one.
    ranking = first_id + np.argsort(-counts[first_id:], kind="stable")
    class_ids[ranking] = first_id + np.arange(len(ranking)).clip(max=class_count - 1)
    for _ in range(ITERATION_COUNT):
        scores = np.zeros((word_count, width), np.float32)
        for words, neighbours in ((left_words, right_words), (right_words, left_words)):
            neighbour_classes = class_ids[neighbours]
            word_profiles = np.bincount(words * width + neighbour_classes, bigram_counts, word_count * width)
            pair_counts = np.bincount(class_ids[words] * width + neighbour_classes, bigram_counts, width * width)
            profiles = pair_counts.reshape(width, width) + SMOOTHING_COUNT
            log_profiles = np.log(profiles / profiles.sum(axis=1, keepdims=True), dtype=np.float32)
            scores += word_profiles.reshape(word_count, width).astype(np.float32) @ log_profiles.T
        moved_ids = first_id + np.flatnonzero(rng.random(word_count - first_id) < MOVED_FRACTION)
        class_ids[moved_ids] = first_id + scores[moved_ids, first_id:].argmax(axis=1)
    return class_ids
