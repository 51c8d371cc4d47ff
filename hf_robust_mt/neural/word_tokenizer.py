"""The tokenizer of the models that read whole words."""

from collections import Counter
from collections.abc import Iterable

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

PAD_TOKEN, UNKNOWN_TOKEN = "<pad>", "<unk>"
MIN_WORD_COUNT = 2  # Rarer words train the vector of the unknown word.


def train_word_tokenizer(words: Iterable[str], *, max_word_count: int) -> PreTrainedTokenizerFast:
    """Return a tokenizer that splits at whitespace and knows the most frequent of `words`."""
    frequent_words = [word for word, count in Counter(words).most_common(max_word_count) if count >= MIN_WORD_COUNT]
    tokens = dict.fromkeys([PAD_TOKEN, UNKNOWN_TOKEN, *frequent_words])
    tokenizer = Tokenizer(models.WordLevel({token: index for index, token in enumerate(tokens)}, UNKNOWN_TOKEN))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=PAD_TOKEN, unk_token=UNKNOWN_TOKEN)
