"""Upload of a model in memory to the Hugging Face Hub, without private files or settings."""

import json
import logging
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, RepoUrl, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError, OutputError
from hf_robust_mt.neural.loading import silence_transformers
from hf_robust_mt.neural.model_card import CARD_FILE_NAMES, create_model_card, read_model_card
from hf_robust_mt.neural.saving import keep_all_tensors
from hf_robust_mt.progress import track_progress
from hf_robust_mt.translation.languages import get_source_prefix

logger = logging.getLogger(__name__)

README_FILE_NAME = CARD_FILE_NAMES[0]
# A config keeps the options with which it was once loaded, and the paths of the files that it was loaded from.
PRIVATE_KEYS = ("token", "cache_dir", "proxies", "source_spm", "target_spm")
PRIVATE_KEY_SUFFIXES = ("name_or_path", "_file")
ACCESS_TOKEN = re.compile(r"\bhf_[A-Za-z]{34}\b")


def check_push_request(repo_id: str, token: str | None = None) -> None:
    """Reject an invalid `repo_id` or a missing token without a network request."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(f"Invalid repository id: {error}") from error
    if not (token or get_token()):
        raise InputError("No Hugging Face token was found. Run 'hf auth login' or set HF_TOKEN.")


def save_model_files(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, directory: Path) -> None:
    keep_all_tensors(model)
    with silence_transformers():
        model.save_pretrained(directory)
    tokenizer.save_pretrained(directory)


def upload_model(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, repo_id: str, **options: Any) -> str:
    """Upload a translation model. `options` are those of `upload_files`."""
    generic_card = create_model_card(model, get_source_prefix(model), {}, {})
    return upload_files(partial(save_model_files, model, tokenizer), generic_card, repo_id, **options)


def upload_files(
    save_files: Callable[[Path], None],
    generic_card: str,
    repo_id: str,
    *,
    card_directory: Path,
    is_public: bool,
    token: str | None,
    commit_message: str | None = None,
    revision: str | None = None,
) -> str:
    """Upload what `save_files` writes to an empty directory, and return the repository URL."""
    with tempfile.TemporaryDirectory() as staging_directory, track_progress(f"Uploading to {repo_id}"):
        save_files(Path(staging_directory))
        _remove_private_settings(Path(staging_directory))
        _check_no_token(README_FILE_NAME, card := _find_card(card_directory))
        api = HfApi(token=token)
        try:
            repo_url, file_names = _create_repository(api, repo_id, is_public=is_public)
            if card is not None or README_FILE_NAME not in file_names:  # A generic card replaces none on the Hub.
                Path(staging_directory, README_FILE_NAME).write_text(card or generic_card, encoding="utf-8")
            api.upload_folder(
                repo_id=repo_url.repo_id,
                folder_path=staging_directory,
                commit_message=commit_message or "Upload model",
                revision=revision,
            )
        except InputError:
            raise
        except (HfHubHTTPError, httpx2.HTTPError, ValueError) as error:  # ValueError: an invalid card or response.
            raise OutputError(f"{repo_id}: the upload failed: {' '.join(str(error).split())}") from error
    return str(repo_url)


def _remove_private_settings(directory: Path) -> None:
    for path in directory.glob("*config.json"):
        text = json.dumps(json.loads(path.read_bytes(), object_hook=_remove_private_keys), indent=2) + "\n"
        _check_no_token(path.name, text)
        path.write_text(text, encoding="utf-8")


def _check_no_token(name: str, text: str | None) -> None:
    if ACCESS_TOKEN.search(text or ""):
        raise InputError(f"the model's {name} holds an access token, so nothing is uploaded. Remove the token.")


def _remove_private_keys(mapping: dict[str, Any]) -> dict[str, Any]:
    """A key with another type of value is kept, since it can be a word of a vocabulary or a label."""
    return {
        key: value
        for key, value in mapping.items()
        if not ((key in PRIVATE_KEYS or key.endswith(PRIVATE_KEY_SUFFIXES)) and isinstance(value, str | dict))
    }


def _find_card(directory: Path) -> str | None:
    for path in (directory / name for name in CARD_FILE_NAMES):
        if (card := read_model_card(path)) is not None:
            return card
        if path.exists():
            logger.warning(
                "warning: %s is not uploaded, since it is not a model card, which is UTF-8 and starts with YAML "
                "front matter that has library_name or pipeline_tag",
                path,
            )
    return None


def _create_repository(api: HfApi, repo_id: str, *, is_public: bool) -> tuple[RepoUrl, list[str]]:
    """Return its URL and its files. Creation leaves the visibility of an existing one, so a private push checks it."""
    repo_url = api.create_repo(repo_id, private=not is_public, exist_ok=True)
    info = api.model_info(repo_url.repo_id)
    if info.private is False and not is_public:
        raise InputError(f"{repo_id}: the repository exists and is public. Pass --public, or give another id.")
    if info.private and is_public:
        logger.warning("warning: %s exists and stays private; change its visibility on the Hub", repo_id)
    return repo_url, [item.rfilename for item in info.siblings or ()]
