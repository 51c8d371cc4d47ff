"""The check of the format version that each stored artefact holds."""

from hf_robust_mt.errors import InputError


def check_format_version(version: object, supported_version: int) -> None:
    if not isinstance(version, int | float) or not version >= 1:
        raise InputError(f"the format version is {version!r}, and a positive integer is expected")
    if version > supported_version:
        raise InputError(
            f"the format version is {version}, and this hf-robust-mt reads up to version {supported_version}. "
            "Upgrade hf-robust-mt"
        )
