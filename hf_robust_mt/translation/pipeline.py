"""The `robust-translation` pipeline. Importing this module registers it."""

from collections.abc import Iterable
from typing import Any

from transformers import AutoModelForSeq2SeqLM
from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from hf_robust_mt.translation.translator import Translator

PIPELINE_TASK = "robust-translation"


class RobustTranslationPipeline(Pipeline):
    """Maps a string or an iterable of strings to a list of `{"translation_text": ...}` through `Translator`.

    It takes `num_beams` and `batch_size`.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __call__(self, inputs: str | Iterable[str], *, batch_size: int | None = None, **kwargs: Any) -> Any:
        """Pass all inputs in one call, so that `Translator` can sort them by length."""
        forward_parameters = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        return self.run_single(inputs, {}, forward_parameters | {"batch_size": batch_size or self._batch_size}, {})

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown_names := kwargs.keys() - {"num_beams"}:
            raise TypeError(f"expected num_beams or batch_size, received {', '.join(sorted(unknown_names))}")
        return {}, kwargs, {}

    def preprocess(self, input_: Any, **parameters: Any) -> dict[str, Any]:
        return {"lines": [input_] if isinstance(input_, str) else list(input_)}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        return Translator(self.model, self.tokenizer).translate_segments(input_tensors["lines"], **parameters)

    def postprocess(self, model_outputs: Any, **parameters: Any) -> list[dict[str, str]]:
        return [{"translation_text": translation} for translation in model_outputs]


PIPELINE_REGISTRY.register_pipeline(
    PIPELINE_TASK, pipeline_class=RobustTranslationPipeline, pt_model=AutoModelForSeq2SeqLM, type="text"
)
# With this attribute, `Pipeline.save_pretrained` writes `custom_pipelines` to the config, after which
# `pipeline()` requires trust_remote_code=True.
del RobustTranslationPipeline._registered_impl
