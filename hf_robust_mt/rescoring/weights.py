"""Feature weights: their file, and the selection of a row by them."""

import json
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.nbest import NBestRow
from hf_robust_mt.io.specification import read_input_bytes

FORMAT_NAME, FORMAT_VERSION = "hf-robust-mt feature weights", 1
TOTAL_NAME = "total"  # The last field of a row is a feature too.
DEFAULT_WEIGHTS = {TOTAL_NAME: 1.0}

type Weights = Mapping[str, float]


def format_weights(weights: Weights) -> str:
    return json.dumps({"format": FORMAT_NAME, "version": FORMAT_VERSION, "weights": weights}, indent=2) + "\n"


def read_weights(path: str | Path) -> dict[str, float]:
    """Read the output of `tune`, or a JSON object that maps feature names to numbers."""
    content = read_input_bytes(path)
    try:
        weights = json.loads(content, object_pairs_hook=_create_object)
        if isinstance(weights, dict) and isinstance(weights.get("weights"), dict):
            check_format_version(weights.get("version", FORMAT_VERSION), FORMAT_VERSION)
            weights = weights["weights"]
        if not isinstance(weights, dict) or not weights:
            raise InputError("expected an object with a number for each feature")
        for name, value in weights.items():
            if type(value) not in (int, float) or not math.isfinite(value):
                raise InputError(f"the weight of {name!r} is not a finite number")
        return weights
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: cannot read the weights ({error}). Create them with 'robust-mt tune'.") from error


def _create_object(items: Sequence[tuple[str, object]]) -> dict[str, object]:
    if len(result := dict(items)) < len(items):
        raise InputError(f"the key {Counter(key for key, _ in items).most_common(1)[0][0]!r} occurs more than once")
    return result


def get_row_features(row: NBestRow) -> dict[str, float]:
    return {**row.features, TOTAL_NAME: row.total}


def list_eligible_rows(rows: Sequence[NBestRow]) -> Sequence[NBestRow]:
    """An empty row, which most features favour, competes only if all are empty."""
    return [row for row in rows if row.text.strip()] or rows


def select_best_row(rows: Sequence[NBestRow], weights: Weights = DEFAULT_WEIGHTS) -> NBestRow:
    """A feature that a row lacks is 0, and the earlier row wins a tie."""

    def compute_score(row: NBestRow) -> float:
        return sum(weights.get(name, 0.0) * value for name, value in get_row_features(row).items())

    return max(list_eligible_rows(rows), key=compute_score)


def check_weighted_features(weights: Weights, feature_names: Collection[str], remedy: str) -> None:
    if names := [name for name, weight in weights.items() if weight and name not in {TOTAL_NAME, *feature_names}]:
        raise InputError(f"the weights name the feature {names[0]!r}, which no candidate has. {remedy}")
