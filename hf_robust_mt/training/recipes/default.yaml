# The best translations of recogniser output for the time spent.
model:
  decoder_type: fused
  embedding_size: 128
  encoder_hidden_size: 128
  decoder_hidden_size: 256
  # Without a dropout key, dropout follows the size of the corpus and the length of the run.

tokenizer:
  vocabulary_type: bpe
  vocabulary_size: 4000

# Without --valid-asr and --valid-source, `noise` applies instead.
calibration: {}

noise:
  kind: unigram
  tau: 0.02

punctuation_dropout: 0.7
length_penalties: [1.0, 0.5, 0.0, 1.25]

training:
  max_tokens_per_batch: 1000
  num_train_epochs: 30
  min_steps: 2000
  noise_start_fraction: 0.5
  learning_rate: 4.0e-3
  warmup_steps: 0.04
  lr_scheduler_type: linear
  weight_decay: 0.15
  adam_beta2: 0.98
  label_smoothing_factor: 0.1
  eval_strategy: steps
  eval_steps: 0.2
  save_steps: 0.2
  logging_steps: 0.05
  metric_for_best_model: bleu

fine_tuning:
  # Without a learning_rate key, the rate is 1e-3 for the LSTM, 3e-4 for T5 and 5e-5 for another architecture.
  num_train_epochs: 6
  min_steps: 400
  noise_start_fraction: 0.0
