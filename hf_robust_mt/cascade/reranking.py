"""Translation through an n-best list and tuned feature weights."""

from collections.abc import Mapping, Sequence

from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.rescoring.features import BUILT_IN_NAMES, Feature, add_features
from hf_robust_mt.rescoring.weights import Weights, check_weighted_features, select_best_row
from hf_robust_mt.translation.candidates import EMPTY_CANDIDATE
from hf_robust_mt.translation.translator import Translator


class Reranker:
    """Does what `translate --n-best`, `score` and `rerank` do in turn."""

    def __init__(self, weights: Weights, features: Mapping[str, Feature]) -> None:
        names = [*features, *BUILT_IN_NAMES, *EMPTY_CANDIDATE.features]
        check_weighted_features(weights, names, "Give its model with --feature or --reverse-feature, as for 'score'.")
        self.weights, self.features = weights, features

    def translate_segments(
        self, translator: Translator, lines: Sequence[str], *, n_best: int, num_beams: int | None = None
    ) -> list[str]:
        candidate_lists = translator.generate_n_best_lists(lines, n_best=n_best, num_beams=num_beams)
        nbest_lists = [[NBestRow(item.text, item.score, item.features) for item in items] for items in candidate_lists]
        return [select_best_row(rows, self.weights).text for rows in add_features(nbest_lists, self.features, lines)]
