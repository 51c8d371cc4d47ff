"""The features of the rows of n-best lists."""

__lazy_modules__ = ["hf_robust_mt.rescoring.transformer_scores", "hf_robust_mt.translation.languages"]

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hf_robust_mt.errors import InputError
from hf_robust_mt.evaluation.consensus import compute_agreements
from hf_robust_mt.io.nbest import FEATURE_NAME_PATTERN, NBestRow
from hf_robust_mt.language_models.base import Scores
from hf_robust_mt.language_models.loading import is_word_model, load_language_model
from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.rescoring.transformer_scores import load_transformer_scorer
from hf_robust_mt.rescoring.weights import TOTAL_NAME
from hf_robust_mt.text.segmentation import count_words
from hf_robust_mt.translation.languages import check_same_languages

BUILT_IN_NAMES = ("word_count", "consensus")


@dataclass(frozen=True, slots=True)
class Feature:
    """`model` has `score_lines(texts)`, or `score_pairs(sources, targets)`. A reverse feature predicts the source."""

    model: Any
    is_reverse: bool = False

    @classmethod
    def from_pretrained(
        cls, name: str, *, is_reverse: bool = False, languages: LanguageOptions = STORED_LANGUAGES
    ) -> Self:
        """Load an ARPA file, a model from `train-lm` or a Transformers model. `languages` are those of the list."""
        languages = languages.reverse_direction() if is_reverse else languages
        try:
            model = load_language_model(name) if is_word_model(name) else load_transformer_scorer(name, languages)
        except InputError as error:
            if is_reverse and "-language" in str(error):
                raise InputError(f"{error} For a reverse feature, the two language options are exchanged.") from error
            raise
        feature = cls(model, is_reverse)
        if is_reverse and not feature.needs_source:
            raise InputError(f"{name}: a reverse feature needs a translation model, and this is a language model.")
        return feature

    @property
    def needs_source(self) -> bool:
        return hasattr(self.model, "score_pairs")

    def score_texts(self, texts: Sequence[str], sources: Sequence[str]) -> Scores:
        if not self.needs_source:
            return self.model.score_lines(texts)[0]
        return self.model.score_pairs(*((texts, sources) if self.is_reverse else (sources, texts)))


def check_feature_name(name: str) -> None:
    if not FEATURE_NAME_PATTERN.fullmatch(name) or name in (TOTAL_NAME, *BUILT_IN_NAMES):
        reserved_names = ", ".join([TOTAL_NAME, *BUILT_IN_NAMES])
        raise InputError(f"{name!r} cannot name a feature. Use no space, '=' or '|', and none of: {reserved_names}.")


def add_features(
    nbest_lists: Sequence[Sequence[NBestRow]], features: Mapping[str, Feature], sources: Sequence[str] | None = None
) -> list[list[NBestRow]]:
    """Return the lists with `features`, `word_count` and `consensus` added. Each replaces a feature of its name."""
    if sources is None and (names := [name for name, feature in features.items() if feature.needs_source]):
        raise InputError(f"the feature {names[0]!r} scores translations, so it needs --source.")
    languages = {
        f"the feature {name!r}": item.model.languages.reverse_direction() if item.is_reverse else item.model.languages
        for name, item in features.items()
        if hasattr(item.model, "languages")
    }
    if len(languages) > 1:
        check_same_languages(languages)
    if not nbest_lists:
        return []
    texts = [row.text for rows in nbest_lists for row in rows]
    row_sources = [source for source, rows in zip(sources, nbest_lists, strict=True) for _ in rows] if sources else []
    columns = {name: feature.score_texts(texts, row_sources).tolist() for name, feature in features.items()}
    columns["word_count"] = list(map(count_words, texts))
    columns["consensus"] = np.concatenate(list(map(_compute_consensus, nbest_lists))).tolist()
    new_features = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
    return [[row._replace(features={**row.features, **next(new_features)}) for row in rows] for rows in nbest_lists]


def _compute_consensus(rows: Sequence[NBestRow]) -> Scores:
    """Totals have any scale, so the weight of a row depends only on its rank."""
    ranks = np.argsort(np.argsort([-row.total for row in rows], kind="stable")) + 1
    return compute_agreements([row.text for row in rows], ranks**-0.5 / (ranks**-0.5).sum())
