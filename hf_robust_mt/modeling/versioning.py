"""The format version of a saved model and its tokenizer. Remote code cannot import the package's own check."""

FORMAT_VERSION = 1


def check_model_version(version: object) -> None:
    if version != FORMAT_VERSION:
        raise ValueError(
            f"the format version is {version!r}, and this hf-robust-mt reads up to version {FORMAT_VERSION}. "
            "Upgrade hf-robust-mt"
        )
