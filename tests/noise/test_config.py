import json
import math
from dataclasses import FrozenInstanceError, asdict, replace

import pytest
import yaml

from hf_robust_mt.errors import InputError
from hf_robust_mt.noise.config import NoiseConfig


@pytest.mark.parametrize(
    ("field_name", "value"),
    [
        *[("tau", value) for value in (math.nan, math.inf, -0.1, 1.1, "0.1", True, None)],
        *[("kind", value) for value in ("auto", None, ["unigram"])],
        *[("word_distribution", value) for value in ("vanilla", "")],
        ("position_distribution", "long-words"),
        *[
            ("edit_proportions", value)
            for value in ("511", 5, [], [5, 1], [0, 0, 0], [5, -1, 1], [0.5, 1, 1], [True, 1, 1], [10**400, 1, 1])
        ],
    ],
)
def test_invalid_value_is_rejected(field_name, value):
    with pytest.raises(InputError, match=f"^{field_name} must be"):
        NoiseConfig(**{field_name: value})


@pytest.mark.parametrize(
    ("kind", "word_distribution", "edit_proportions"),
    [
        ("vanilla", "uniform", (1, 1, 1)),
        ("unigram", "unigram", (1, 1, 1)),
        ("acoustic", "acoustic", (1, 1, 1)),
        ("deletion", "uniform", (0, 0, 1)),
    ],
)
def test_kind_selects_preset(kind, word_distribution, edit_proportions):
    config = replace(NoiseConfig(), kind=kind)
    assert config.resolve_word_distribution() == word_distribution
    assert config.resolve_edit_proportions() == edit_proportions


def test_refinements_override_preset():
    config = NoiseConfig(kind="deletion", word_distribution="acoustic", edit_proportions=[5, 1, 1])
    assert config.resolve_word_distribution() == "acoustic"
    assert config.resolve_edit_proportions() == (5, 1, 1)
    assert config.requires_vocabulary


def test_config_round_trips_through_json_and_yaml():
    config = NoiseConfig(tau=1, position_distribution="short-words", edit_proportions=[5, 1, 1])
    assert NoiseConfig(**json.loads(json.dumps(asdict(config)))) == config
    assert NoiseConfig(**yaml.safe_load(yaml.safe_dump(asdict(config)))) == config


def test_config_is_immutable():
    edit_proportions = [5, 1, 1]
    config = NoiseConfig(edit_proportions=edit_proportions)
    edit_proportions[0] = -1
    assert config.edit_proportions == (5, 1, 1)
    with pytest.raises(FrozenInstanceError):
        config.tau = 0.2
