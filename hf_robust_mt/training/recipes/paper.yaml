# Sperber, Niehues and Waibel (2017), section 4. The paper does not state the batch size, the attention size, the
# gradient clipping threshold or when training ends.
model:
  decoder_type: input_feeding
  embedding_size: 128
  encoder_hidden_size: 256
  decoder_hidden_size: 512
  dropout: 0.0
  variational_dropout: 0.5
  word_type_dropout: 0.1

tokenizer:
  vocabulary_type: word
  vocabulary_size: 100000
  keep_source_punctuation: false
  lowercase_target: true

noise:
  kind: vanilla
  tau: 0.05

punctuation_dropout: 0.0
length_penalties: [1.0, 0.5, 0.0]

training:
  max_tokens_per_batch: 2000
  num_train_epochs: 100
  learning_rate: 3.0e-4
  lr_scheduler_type: constant
  max_grad_norm: 5.0
  restart_after_evaluations: 2
  metric_for_best_model: perplexity
  eval_strategy: epoch
  save_strategy: epoch
  logging_strategy: epoch

fine_tuning: &fine_tuning
  learning_rate: 1.0e-5

phases:
  - name: pretraining
    budget_fraction: 0.85
    use_noise: false
  - name: fine-tuning
    budget_fraction: 0.15
    training: *fine_tuning
