import json
import os
import subprocess
import sys

from hf_robust_mt import Translator

SCRIPT = """
import json, sys
sys.modules["hf_robust_mt"] = None
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained(sys.argv[1], trust_remote_code=True)
model = AutoModelForSeq2SeqLM.from_pretrained(sys.argv[1], trust_remote_code=True)
output_ids = model.generate(**tokenizer(sys.argv[2:], padding=True, return_tensors="pt"))
print(json.dumps(tokenizer.decode(output_ids, skip_special_tokens=True)))
"""


def test_model_loads_without_the_package(model_directory, task, tmp_path):
    sources = [source for source, _ in task.generate_pairs(8, seed=5)]
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, model_directory, *sources],
        env=os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"},
        cwd=tmp_path,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert json.loads(process.stdout) == Translator.from_pretrained(model_directory).translate_segments(sources)
