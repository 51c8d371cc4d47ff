"""The language options of the commands that take a translation model."""

import argparse

from hf_robust_mt.language_options import LanguageOptions


def add_language_options(parser: argparse.ArgumentParser, *, include_target_language: bool = True) -> None:
    group = parser.add_argument_group("languages (they select those of a multilingual model; default: the saved ones)")
    group.add_argument("--source-language", metavar="CODE", help="such as en, eng or eng_Latn")
    if include_target_language:
        group.add_argument("--target-language", metavar="CODE", help="such as de, deu or deu_Latn")
    group.add_argument("--source-prefix", metavar="TEXT", help="text before each source, such as a T5 task")


def create_language_options(arguments: argparse.Namespace) -> LanguageOptions:
    return LanguageOptions(
        source_language=arguments.source_language,
        target_language=arguments.target_language,
        source_prefix=arguments.source_prefix,
    )
