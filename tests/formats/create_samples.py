"""Writes a tiny sample of each stored artefact: `python tests/formats/create_samples.py DIRECTORY`.

Run it once for each new format version, and never change the samples of an earlier one.
"""

import json
import os
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from hf_robust_mt.cli.main import main
from hf_robust_mt.language_models import joint, recurrent
from hf_robust_mt.punctuation import training
from hf_robust_mt.punctuation.gru import GruPunctuatorConfig

PAIRS = [("Red dog.", "Rot hund."), ("Blue cat?", "Blau katze?"), ("Red cat, blue dog.", "Rot katze, blau hund.")] * 4
INPUTS = {
    "source": "".join(f"{source}\n" for source, _ in PAIRS),
    "target": "".join(f"{target}\n" for _, target in PAIRS),
    "asr": "".join(f"{source.replace('Red', 'Bed')}\n" for source, _ in PAIRS),
    "list": "0 ||| Rot katze. ||| a= 1 ||| -1\n0 ||| Rot hund. ||| a= 2 ||| -2\n",
    "one-source": "Red dog.\n",
    "one-target": "Rot hund.\n",
    "recipe.yaml": "model: {embedding_size: 4, encoder_hidden_size: 2, decoder_hidden_size: 4}\n"
    "tokenizer: {vocabulary_size: 30}\ntraining: {learning_rate: 0.05}\n",
}
TRAINING_COMMAND = (
    "train recipe.yaml --source source --target target --max-steps 4 --save-steps 2 --use-cpu --output-dir"
)
CREATION_COMMANDS = [
    f"{TRAINING_COMMAND} model --keep-checkpoints",
    "calibrate --asr asr --transcript source --output profile.json",
    "tune --n-best-list list --reference one-target --metric chrf --regularization 1 --output weights.json",
    "train-punctuator --text source --max-steps 100 --output-dir punctuator",
    "train-lm --text target --order 2 --output-dir ngram",
    "train-lm --text target --order 2 --type class --classes 2 --output-dir class",
    "train-lm --text target --type rnn --max-steps 2 --output-dir rnn",
    "train-lm --text target --type joint --source source --max-steps 2 --output-dir joint",
    "train-lm --text target --type interpolation --model ngram class rnn --output-dir interpolation",
]
USE_COMMANDS = [
    "score --n-best-list list --source one-source --feature model=model joint=joint",
    "score --n-best-list list --feature arpa=ngram/model.arpa ngram=ngram class=class rnn=rnn mix=interpolation",
    "noise --input source --noise profile.json --seed 1",
    "rerank --n-best-list list --weights weights.json",
    "punctuate --model punctuator --input one-source",
]
MANIFEST_COMMAND = "train-lm --text target --order 1 --output-dir manifest"
# By output directory: the command, and the function during whose second call it gets SIGTERM.
INTERRUPTED_COMMANDS = {
    "interrupted-rnn": ("train-lm --text target --type rnn --max-steps 4", "torch.nn.utils.clip_grad_norm_"),
    "interrupted-generation": (
        "train recipe.yaml --model model --source source source --max-steps 1 --use-cpu",
        "hf_robust_mt.training.generated_targets.translate_on_all_processes",
    ),
    "interrupted-sweep": (
        "sweep recipe.yaml --source source --target target --test-asr asr --test-transcript source "
        "--test-reference target --noises none --max-steps 4 --save-strategy no --use-cpu true",
        "hf_robust_mt.training.fault_tolerance.FaultTolerantTrainer.training_step",
    ),
}
SMALL_SIZES = {"embedding_size": 4, "hidden_size": 4}


def run_command_line(command_line):
    assert main(shlex.split(command_line)) == 0


def interrupt_command(name):
    command_line, function_name = INTERRUPTED_COMMANDS[name]
    function, call_numbers = resolve_name(function_name), count(1)

    def call_after_signal(*args, **kwargs):
        if next(call_numbers) == 2:
            signal.raise_signal(signal.SIGTERM)
        return function(*args, **kwargs)

    with patch(function_name, call_after_signal), suppress(SystemExit):
        run_command_line(f"{command_line} --output-dir {name}")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    joint.SIZES.update(SMALL_SIZES)
    recurrent.SIZES.update(SMALL_SIZES)
    training.GruPunctuatorConfig = partial(GruPunctuatorConfig, embedding_size=8, hidden_size=8)
    training.GruPunctuatorConfig.vocab_size = 100
    for name, text in INPUTS.items():
        Path(name).write_text(text)
    for command_line in CREATION_COMMANDS:
        run_command_line(command_line)
    for name in INTERRUPTED_COMMANDS:
        interrupt_command(name)
    run_command_line(MANIFEST_COMMAND)
    Path("manifest/config.json").unlink()
    Path("run").mkdir()
    Path("model/checkpoint-2").rename("run/checkpoint-2")
    shutil.rmtree("model/checkpoint-4")
    for pattern in ("*.py", "training_args.bin", "README.md", "train_results.json"):
        for path in Path().rglob(pattern):
            path.unlink()
    outputs = {}
    for command_line in USE_COMMANDS:
        run_command_line(f"{command_line} --output output")
        outputs[command_line] = Path("output").read_text()
    Path("output").unlink()
    Path("expected.json").write_text(
        json.dumps({"training_command": TRAINING_COMMAND, "outputs": outputs}, indent=2) + "\n"
    )
