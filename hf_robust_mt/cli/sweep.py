"""`robust-mt sweep`."""

from __future__ import annotations

__lazy_modules__ = ["hf_robust_mt.experiments.sweep", "hf_robust_mt.experiments.sweep_results"]


import argparse

from hf_robust_mt.cli.budget_options import get_process_start_time
from hf_robust_mt.cli.language_options import create_language_options
from hf_robust_mt.cli.parsing import CommandParser, parse_positive_integer, parse_seed
from hf_robust_mt.cli.training_options import (
    add_training_options,
    create_corpus_files,
    parse_recipe_options,
)
from hf_robust_mt.errors import InputError
from hf_robust_mt.experiments.sweep import run_sweep
from hf_robust_mt.experiments.sweep_config import (
    DEFAULT_NOISES,
    DEFAULT_SEEDS,
    DEFAULT_TAUS,
    SweepConfig,
    SweepTestFiles,
)
from hf_robust_mt.experiments.sweep_results import format_results_table
from hf_robust_mt.io.output import open_output

DESCRIPTION = """\
Run the experiment of Sperber et al. (2017): pretrain once on clean text, then fine-tune for each noise
kind, tau and seed. Writes results.tsv and figure-1.svg to figure-4.svg. Repeating the command skips
completed runs. RECIPE and the fields of Seq2SeqTrainingArguments are as in 'robust-mt train'."""


def create_parser() -> CommandParser:
    parser = CommandParser(
        "sweep",
        description=DESCRIPTION,
        example="robust-mt sweep --source train.es --target train.en --valid-asr valid.asr.es --valid-target valid.en"
        " \\\n    --test-asr test.asr.es --test-transcript test.es --test-reference test.en"
        " \\\n    --output-dir my-sweep --max-minutes 60",
        takes_other_options=True,
    )
    parser.usage = "%(prog)s [RECIPE] --source SEG... [--target SEG...] --test-asr SEG ... --output-dir DIR [options]"
    add_training_options(parser, max_steps_help="optimizer steps of pretraining")
    parser.add_argument("--test-asr", required=True, metavar="SEG", help="recogniser output of the test set")
    parser.add_argument("--test-transcript", required=True, metavar="SEG", help="clean source of the test set")
    parser.add_argument("--test-reference", nargs="+", required=True, metavar="SEG", help="one file per reference")
    parser.add_argument(
        "--train-asr", nargs="+", default=[], metavar="SEG", help="recogniser output for each --source; adds a baseline"
    )
    for option, metavar, parse_value, defaults, help_text in (
        ("--noises", "NAME", str, DEFAULT_NOISES, "noise kinds"),
        ("--taus", "T", float, DEFAULT_TAUS, "edits per word"),
        ("--seeds", "N", parse_seed, DEFAULT_SEEDS, "seeds of fine-tuning"),
    ):
        help_text = f"{help_text} (default: {' '.join(map(str, defaults))})"
        parser.add_argument(option, nargs="+", type=parse_value, default=defaults, metavar=metavar, help=help_text)
    parser.add_argument(
        "--fine-tuning-steps",
        type=parse_positive_integer,
        metavar="N",
        help="optimizer steps of each run (default: a fifth of pretraining, or fewer to fit --max-minutes)",
    )
    parser.add_argument("--jobs", type=parse_positive_integer, default=1, metavar="N", help="concurrent runs")
    return parser


def run_command(arguments: argparse.Namespace) -> None:
    test_files = SweepTestFiles(
        asr=arguments.test_asr, transcript=arguments.test_transcript, references=arguments.test_reference
    )
    files = create_corpus_files(arguments)
    recipe, overrides = parse_recipe_options(arguments)
    if (recipe.training | overrides).get("push_to_hub"):
        raise InputError("sweep trains many models and pushes none. Push one with 'robust-mt push'.")
    config = SweepConfig(
        recipe=recipe,
        overrides=overrides,
        files=files,
        test_files=test_files,
        output_directory=arguments.output_dir,
        train_asr=arguments.train_asr,
        initial_model=arguments.model,
        languages=create_language_options(arguments),
        noises=arguments.noises,
        taus=arguments.taus,
        seeds=arguments.seeds,
        fine_tuning_step_count=arguments.fine_tuning_steps,
        overwrite=arguments.overwrite,
        keep_checkpoints=arguments.keep_checkpoints,
    )
    results = run_sweep(config, job_count=arguments.jobs, start_time=get_process_start_time())
    with open_output(None) as output:
        output.write(format_results_table(results))
