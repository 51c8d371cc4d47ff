"""Importing this module registers the model with the Transformers Auto classes and the pipeline registry."""

from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from hf_robust_mt.modeling.configuration_robust_mt import RobustMTConfig
from hf_robust_mt.modeling.modeling_robust_mt import RobustMTForConditionalGeneration
from hf_robust_mt.modeling.tokenization_robust_mt import RobustMTTokenizer
from hf_robust_mt.translation.pipeline import RobustTranslationPipeline

PIPELINE_TASK = "robust-translation"

AutoConfig.register(RobustMTConfig.model_type, RobustMTConfig)
AutoModelForSeq2SeqLM.register(RobustMTConfig, RobustMTForConditionalGeneration)
AutoTokenizer.register(RobustMTConfig, RobustMTTokenizer)
PIPELINE_REGISTRY.register_pipeline(
    PIPELINE_TASK, pipeline_class=RobustTranslationPipeline, pt_model=AutoModelForSeq2SeqLM, type="text"
)
# With this attribute, `Pipeline.save_pretrained` writes `custom_pipelines` to the config, after which
# `pipeline()` requires trust_remote_code=True.
del RobustTranslationPipeline._registered_impl
