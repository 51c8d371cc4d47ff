"""Upload of a trained model to the Hugging Face Hub."""

import logging
import shutil
import tempfile
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, RepoUrl, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils import validate_repo_id
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from hf_robust_mt.errors import InputError, OutputError
from hf_robust_mt.neural.loading import silence_transformers
from hf_robust_mt.translation.loading import load_model

logger = logging.getLogger(__name__)

CARD_FILE_NAME = "README.md"


def check_push_request(repo_id: str, token: str | None = None) -> None:
    """Reject an invalid `repo_id` or a missing token without a network request."""
    try:
        validate_repo_id(repo_id)
    except HFValidationError as error:
        raise InputError(f"Invalid repository id: {error}") from error
    if not (token or get_token()):
        raise InputError("No Hugging Face token was found. Run 'hf auth login' or set HF_TOKEN.")


def push_model(directory: Path, repo_id: str, *, is_public: bool = False, token: str | None = None) -> str:
    """Upload the model, tokenizer, remote code and card of `directory` in one commit, and return the repository URL.

    The model is loaded and saved again, so no other file of `directory` can be uploaded.
    """
    check_push_request(repo_id, token)
    if not directory.is_dir():
        raise InputError(f"{directory}: no such directory. Expected the --output-dir of a finished training run.")
    model, tokenizer = load_model(directory)
    return upload_model(model, tokenizer, repo_id, card_directory=directory, is_public=is_public, token=token)


def upload_model(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    repo_id: str,
    *,
    card_directory: Path,
    is_public: bool,
    token: str | None,
    commit_message: str | None = None,
    revision: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as staging_directory:
        with silence_transformers():
            model.save_pretrained(staging_directory)
        tokenizer.save_pretrained(staging_directory)
        if (card_directory / CARD_FILE_NAME).is_file():
            shutil.copy(card_directory / CARD_FILE_NAME, staging_directory)
        api = HfApi(token=token)
        try:
            repo_url = _create_repository(api, repo_id, is_public=is_public)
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


def _create_repository(api: HfApi, repo_id: str, *, is_public: bool) -> RepoUrl:
    """Creation leaves the visibility of an existing repository unchanged, so a private push checks it."""
    repo_url = api.create_repo(repo_id, private=not is_public, exist_ok=True)
    is_private = api.model_info(repo_url.repo_id).private
    if is_private is False and not is_public:
        raise InputError(f"{repo_id}: the repository exists and is public. Pass --public, or give another id.")
    if is_private and is_public:
        logger.warning("warning: %s exists and stays private; change its visibility on the Hub", repo_id)
    return repo_url
