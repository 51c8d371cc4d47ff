"""Loading of a word-level language model."""

__lazy_modules__ = [
    "hf_robust_mt.language_models.arpa",
    "hf_robust_mt.language_models.joint",
    "hf_robust_mt.language_models.recurrent",
]

import json
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file

from hf_robust_mt.errors import InputError
from hf_robust_mt.format_versions import check_format_version
from hf_robust_mt.io.model_directory import CONFIG_FILE_NAME
from hf_robust_mt.language_models.arpa import read_arpa
from hf_robust_mt.language_models.base import ARRAYS_FILE_NAME, FORMAT_VERSION, TYPE_KEY, WORDS_FILE_NAME, WordModel
from hf_robust_mt.language_models.classes import ClassModel
from hf_robust_mt.language_models.interpolation import InterpolatedModel, get_component_directory
from hf_robust_mt.language_models.joint import JointModel
from hf_robust_mt.language_models.ngram import NgramModel, pack_tables
from hf_robust_mt.language_models.recurrent import RecurrentModel
from hf_robust_mt.language_models.words import WordSplitter


def is_word_model(name: str | Path) -> bool:
    """Return whether `name` is a file, which must then be ARPA, or a directory from `train-lm`."""
    return _is_arpa_file(name) or Path(name, WORDS_FILE_NAME).is_file()


def load_language_model(name: str | Path) -> WordModel:
    if _is_arpa_file(name):
        words, tables = read_arpa(str(name))
        return NgramModel(words, pack_tables(tables), WordSplitter())
    try:
        return _load_directory(Path(name))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise InputError(
            f"{name}: cannot load the language model ({error}). Expected an ARPA file or a directory from 'train-lm'."
        ) from error


def _is_arpa_file(name: str | Path) -> bool:
    path = Path(name)
    return not path.is_dir() and (path.exists() or ".arpa" in path.suffixes)


def _load_directory(directory: Path) -> WordModel:
    config = json.loads((directory / CONFIG_FILE_NAME).read_bytes())
    check_format_version(config["format_version"], FORMAT_VERSION)
    if config[TYPE_KEY] == InterpolatedModel.type_name:
        weights = config["settings"]["weights"]
        components = [_load_directory(get_component_directory(directory, index)) for index in range(len(weights))]
        return InterpolatedModel(components, weights)
    words, arrays = json.loads((directory / WORDS_FILE_NAME).read_bytes()), load_file(directory / ARRAYS_FILE_NAME)
    splitter = WordSplitter(tokenize=config["tokenize"], lowercase=config["lowercase"])
    return _get_model_class(config[TYPE_KEY])(words, arrays, splitter, config["settings"])


def _get_model_class(type_name: str) -> Any:
    """Only a neural model imports torch."""
    if type_name in ("rnn", "joint"):
        return RecurrentModel if type_name == "rnn" else JointModel
    return {"ngram": NgramModel, "class": ClassModel}[type_name]
