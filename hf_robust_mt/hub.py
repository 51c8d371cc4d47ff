"""Upload of the output directory of any training command to the Hugging Face Hub."""

__lazy_modules__ = ["hf_robust_mt.language_models.loading", "hf_robust_mt.punctuation.punctuator"]

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from hf_robust_mt.errors import InputError
from hf_robust_mt.io.model_directory import CONFIG_FILE_NAME
from hf_robust_mt.language_models.base import TYPE_KEY
from hf_robust_mt.language_models.loading import load_language_model
from hf_robust_mt.neural.model_card import create_auxiliary_card
from hf_robust_mt.punctuation.punctuator import Punctuator
from hf_robust_mt.translation.loading import load_model
from hf_robust_mt.upload import check_push_request, save_model_files, upload_files, upload_model


def push_model(directory: Path, repo_id: str, *, is_public: bool = False, token: str | None = None) -> str:
    """Upload a translation model, punctuator or language model and its card in one commit. Return the repository URL.

    The model is loaded and saved again, so no other file of `directory` can be uploaded.
    """
    check_push_request(repo_id, token)
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory. Expected the --output-dir of a finished training run.")
    config_keys = _read_config_keys(directory)
    if TYPE_KEY in config_keys:
        save_files = load_language_model(directory).save_files
        card = create_auxiliary_card("Language model", "score --input TEXT --feature lm=DIRECTORY")
    elif "punctuation" in config_keys:
        punctuator = Punctuator.from_pretrained(directory, device="cpu")
        save_files = partial(save_model_files, punctuator.model, punctuator.tokenizer)
        card = create_auxiliary_card("Punctuator", "punctuate --input TEXT --model NAME")
    else:
        return upload_model(*load_model(directory), repo_id, card_directory=directory, is_public=is_public, token=token)
    return upload_files(save_files, card, repo_id, card_directory=directory, is_public=is_public, token=token)


def _read_config_keys(directory: Path) -> list[str]:
    with suppress(OSError, ValueError, TypeError):  # The loader reports a missing or invalid config.
        return list(json.loads((directory / CONFIG_FILE_NAME).read_bytes()))
    return []
