"""Importing this module registers the model with the Transformers Auto classes and the pipeline registry."""

import importlib

import wrapt
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.modeling_robust_mt import RobustMTForConditionalGeneration
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer

AutoConfig.register(RobustMTConfig.model_type, RobustMTConfig)
AutoModelForSeq2SeqLM.register(RobustMTConfig, RobustMTForConditionalGeneration)
AutoTokenizer.register(RobustMTConfig, RobustMTTokenizer)
# The pipelines import the image and audio processors, which no command needs.
wrapt.register_post_import_hook(
    lambda _module: importlib.import_module("hf_robust_mt.translation.pipeline"), "transformers.pipelines"
)
