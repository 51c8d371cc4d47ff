"""The `robust-translation` pipeline. Importing this module registers it."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from transformers import AutoModelForSeq2SeqLM, PreTrainedModel
from transformers.pipelines import PIPELINE_REGISTRY, Pipeline

from hf_robust_mt.language_options import STORED_LANGUAGES, LanguageOptions
from hf_robust_mt.translation.languages import configure_languages
from hf_robust_mt.translation.translator import Translator

PIPELINE_TASK = "robust-translation"
_LANGUAGE_NAMES = tuple(asdict(STORED_LANGUAGES))


class RobustTranslationPipeline(Pipeline):
    """Maps a string or an iterable of strings to a list of `{"translation_text": ...}` through `Translator`.

    It takes `num_beams`, `batch_size` and the fields of `LanguageOptions`, at construction and for one call.
    """

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self._forward_params.keys() & {"target_language", "source_prefix"}:  # Otherwise a call may give them.
            self([])

    def __call__(self, inputs: str | Iterable[str], *, batch_size: int | None = None, **kwargs: Any) -> Any:
        """Pass all inputs in one call, so that `Translator` can sort them by length."""
        forward_parameters = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        return self.run_single(inputs, {}, forward_parameters | {"batch_size": batch_size or self._batch_size}, {})

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown_names := kwargs.keys() - {"num_beams", *_LANGUAGE_NAMES}:
            expected = f"{', '.join(_LANGUAGE_NAMES)}, num_beams or batch_size"
            raise TypeError(f"expected {expected}, received {', '.join(sorted(unknown_names))}")
        return {}, {name: value for name, value in kwargs.items() if value is not None}, {}

    def preprocess(self, input_: Any, **parameters: Any) -> dict[str, Any]:
        return {"lines": [input_] if isinstance(input_, str) else list(input_)}

    def _forward(self, input_tensors: dict[str, Any], **parameters: Any) -> Any:
        languages = LanguageOptions(**{name: parameters.pop(name, None) for name in _LANGUAGE_NAMES})
        with self._apply_languages(languages) as model:
            return Translator(model, self.tokenizer).translate_segments(input_tensors["lines"], **parameters)

    @contextmanager
    def _apply_languages(self, languages: LanguageOptions) -> Iterator[PreTrainedModel]:
        """Yield a model with the same weights and its own configs, and restore the tokenizer's languages."""
        model, tokenizer = copy.copy(self.model), self.tokenizer
        model.config, model.generation_config = copy.copy(model.config), copy.copy(model.generation_config)
        attributes = {name: getattr(tokenizer, name) for name in ("tgt_lang", "src_lang") if hasattr(tokenizer, name)}
        attributes["init_kwargs"] = dict(tokenizer.init_kwargs)
        try:
            configure_languages(model, tokenizer, languages)
            yield model
        finally:
            for name, value in attributes.items():
                setattr(tokenizer, name, value)

    def postprocess(self, model_outputs: Any, **parameters: Any) -> list[dict[str, str]]:
        return [{"translation_text": translation} for translation in model_outputs]


PIPELINE_REGISTRY.register_pipeline(
    PIPELINE_TASK, pipeline_class=RobustTranslationPipeline, pt_model=AutoModelForSeq2SeqLM, type="text"
)
# With this attribute, `Pipeline.save_pretrained` writes `custom_pipelines` to the config, after which
# `pipeline()` requires trust_remote_code=True.
del RobustTranslationPipeline._registered_impl
