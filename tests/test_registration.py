import os
import subprocess
import sys

import pytest

import hf_robust_mt

SCRIPT = """
import sys
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, pipeline
print(type(AutoTokenizer.from_pretrained(sys.argv[1])).__module__)
print(type(AutoModelForSeq2SeqLM.from_pretrained(sys.argv[1])).__module__)
print(pipeline("robust-translation", model=sys.argv[1])(sys.stdin.read())[0]["translation_text"])
"""


@pytest.mark.parametrize(
    "module_names",
    [
        "hf_robust_mt, evaluate",
        "transformers, hf_robust_mt",
        "hf_robust_mt.modeling.vocabulary",
        "hf_robust_mt.registration",
        "hf_robust_mt.translation.pipeline",
        "transformers.pipelines, hf_robust_mt",
    ],
)
def test_auto_classes_load_without_a_prompt(module_names, model_directory):
    process = subprocess.run(
        [sys.executable, "-c", f"import {module_names}{SCRIPT}", model_directory],
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        input="Red dog?",
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.stdout.splitlines() == [
        "hf_robust_mt.modeling.tokenization_robust_mt",
        "hf_robust_mt.modeling.modeling_robust_mt",
        "Rot hund?",
    ], process.stderr


def test_public_names_resolve():
    assert [getattr(hf_robust_mt, name).__name__ for name in hf_robust_mt.__all__] == hf_robust_mt.__all__
    assert not hasattr(hf_robust_mt, "unknown_name")
