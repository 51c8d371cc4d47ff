model: {embedding_size: 4, encoder_hidden_size: 2, decoder_hidden_size: 4}
tokenizer: {vocabulary_size: 30}
training: {learning_rate: 0.05}
