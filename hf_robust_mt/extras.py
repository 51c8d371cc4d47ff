"""The check for the optional dependencies."""

from importlib.util import find_spec

from hf_robust_mt.errors import InputError


def check_speech_extra() -> None:
    for module_name in ("av", "silero_vad"):
        if find_spec(module_name) is None:
            raise InputError(
                f"reading audio requires the package {module_name}. "
                "In a clone of hf-robust-mt, run: pip install '.[speech]'"
            )
