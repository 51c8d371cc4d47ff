import threading

import pytest
import torch
from transformers import GenerationMixin

from hf_robust_mt import RobustMTConfig, RobustMTForConditionalGeneration
from hf_robust_mt.modeling import loss as loss_module
from hf_robust_mt.modeling.dropout import apply_word_type_dropout, sample_dropout_mask
from hf_robust_mt.modeling.recurrence import run_fused_lstm
from hf_robust_mt.modeling.search_batches import map_in_threads
from hf_robust_mt.modeling.step_product import create_step_product
from hf_robust_mt.modeling.top_scores import find_top_scores

SOURCE_IDS = torch.tensor([[5, 6, 7, 8, 9, 3], [10, 4, 3, 0, 0, 0], [11, 3, 0, 0, 0, 0]])
LABELS = torch.tensor([[4, 5, 3, -100], [6, 7, 8, 3], [9, 3, -100, -100]])


def create_model(decoder_type, **settings):
    torch.manual_seed(0)
    sizes = {"embedding_size": 16, "encoder_hidden_size": 8, "decoder_hidden_size": 24}
    config = RobustMTConfig(vocab_size=12, target_vocab_size=14, decoder_type=decoder_type, **sizes, **settings)
    model = RobustMTForConditionalGeneration(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():  # Large weights give distinct hypotheses of varied length.
            parameter.normal_(std=0.5)
    return model


def remove_padding(token_ids):
    return token_ids[: token_ids.index(3) + 1] if 3 in token_ids else token_ids


@pytest.fixture(params=["fused", "input_feeding"])
def model(request):
    return create_model(request.param)


@pytest.fixture
def two_threads():
    thread_count = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(thread_count)


def test_padding_does_not_change_logits(model):
    batch_logits = model(SOURCE_IDS, SOURCE_IDS != 0, labels=LABELS).logits
    single_logits = model(SOURCE_IDS[2:, :2], labels=LABELS[2:, :2]).logits
    torch.testing.assert_close(batch_logits[2:, :2], single_logits)


def test_logits_do_not_depend_on_later_target_tokens(model):
    changed_labels = LABELS.clone()
    changed_labels[1, 2] = 12
    logits, changed_logits = (model(SOURCE_IDS, labels=labels).logits[1] for labels in (LABELS, changed_labels))
    torch.testing.assert_close(logits[:3], changed_logits[:3])
    assert not torch.allclose(logits[3], changed_logits[3])


@pytest.mark.parametrize("label_smoothing", [0.0, 0.1])
def test_fused_loss_equals_cross_entropy(model, label_smoothing, monkeypatch):
    monkeypatch.setattr(loss_module, "_CPU_CHUNK_SIZE", 1)
    results = []
    for output_logits in (True, False):
        model.zero_grad()
        options = {"label_smoothing": label_smoothing, "output_logits": output_logits}
        loss = model(SOURCE_IDS.repeat(30, 1), labels=LABELS.repeat(30, 1), **options).loss  # Spans two chunks.
        loss.backward()
        results.append([loss, *(parameter.grad for parameter in model.parameters())])
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)


def test_gradients_in_bfloat16_approximate_those_in_float32(model):
    model.config.variational_dropout = 0.3
    gradients = []
    for is_enabled in (False, True):
        model.train().zero_grad()
        torch.manual_seed(0)
        with torch.autocast("cpu", torch.bfloat16, enabled=is_enabled):
            loss = model(SOURCE_IDS, labels=LABELS, label_smoothing=0.1, output_logits=False).loss
        loss.backward()
        gradients.append(torch.cat([parameter.grad.flatten() for parameter in model.parameters()]))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.1 * gradients[0].norm()


def test_loss_is_divided_by_num_items_in_batch(model):
    mean_loss = model(SOURCE_IDS, labels=LABELS).loss
    torch.testing.assert_close(model(SOURCE_IDS, labels=LABELS, num_items_in_batch=18).loss, mean_loss / 2)


@pytest.mark.parametrize(("num_beams", "length_penalty"), [(1, 1.0), (3, 0.0), (4, -0.5)])
def test_beam_search_equals_the_transformers_search(model, num_beams, length_penalty, disable_loop_control):
    settings = {"num_beams": num_beams, "num_return_sequences": num_beams, "max_length": 12}
    model.generation_config.length_penalty = length_penalty
    actual = model.generate(SOURCE_IDS, attention_mask=SOURCE_IDS != 0, **settings)
    expected = GenerationMixin.generate(model, SOURCE_IDS, attention_mask=SOURCE_IDS != 0, **settings)
    assert list(map(remove_padding, actual.tolist())) == list(map(remove_padding, expected.tolist()))


@pytest.mark.parametrize("length_penalty", [-0.5, 0.0, 0.5, 1.0])
def test_best_hypothesis_depends_on_neither_the_batch_nor_the_early_stop(model, length_penalty, two_threads):
    model.generation_config.length_penalty = length_penalty
    sources = [torch.cat([torch.randint(4, 12, (index % 7,)), torch.tensor([3])]) for index in range(40)]
    actual = model.generate(torch.nn.utils.rnn.pad_sequence(sources, batch_first=True))
    expected = [model.generate(source[None], num_return_sequences=5)[0] for source in sources]
    assert [row[row != 0].tolist() for row in actual] == [row[row != 0].tolist() for row in expected]
    assert torch.get_num_threads() == 2


def test_generate_accepts_left_padding_and_an_empty_batch(model):
    left_padded_ids = torch.stack([row.roll(int((row == 0).sum())) for row in SOURCE_IDS])
    assert torch.equal(model.generate(left_padded_ids), model.generate(SOURCE_IDS))
    assert len(model.generate(SOURCE_IDS[:0])) == 0
    with pytest.raises(ValueError, match="max_length at least 2"):
        model.generate(SOURCE_IDS, max_length=1)


def test_error_in_one_thread_cancels_the_others(two_threads):
    cancellation, wait_results = threading.Event(), []
    barrier = threading.Barrier(2)

    def run_job(should_fail):
        barrier.wait(timeout=30)
        if should_fail:
            raise KeyError
        wait_results.append(cancellation.wait(timeout=30))

    with pytest.raises(KeyError):
        map_in_threads(run_job, [True, False], cancellation)
    assert wait_results == [True]


def test_rescoring_matches_decoding(model):
    model.generation_config.length_penalty = 0.5
    output = model.generate(SOURCE_IDS, num_beams=4, num_return_sequences=4, return_dict_in_generate=True)
    token_ids = output.sequences[:, 1:]
    logits = model(SOURCE_IDS.repeat_interleave(4, dim=0), decoder_input_ids=output.sequences[:, :-1]).logits
    token_scores = logits.log_softmax(dim=-1).gather(2, token_ids[:, :, None])[:, :, 0] * (token_ids != 0)
    expected_scores = token_scores.sum(dim=1) / (token_ids != 0).sum(dim=1) ** 0.5
    torch.testing.assert_close(output.sequences_scores, expected_scores, atol=1e-4, rtol=1e-4)


def test_length_limit_follows_each_source(model, disable_loop_control):
    with torch.no_grad():
        model.decoder.output_bias[3] = -1000
    assert ((model.generate(SOURCE_IDS) != 0).sum(dim=1) - 1).tolist() == [28, 19, 16]
    # Other settings run in the Transformers loop, which must not stop at its default of 20 tokens.
    assert model.generate(SOURCE_IDS, repetition_penalty=1.2).shape == (3, 29)
    assert model.generate(SOURCE_IDS, do_sample=True, num_beams=1).shape == (3, 29)


def test_only_an_empty_source_has_an_empty_translation(model):
    with torch.no_grad():
        model.decoder.output_bias[3] = 1000
    sequences = model.generate(torch.tensor([[3, 0], [5, 3]]))
    assert (sequences != 0).sum(dim=1).tolist() == [2, 3]


def test_saved_model_loads_with_equal_weights_and_settings(model, tmp_path):
    model.generation_config.length_penalty = 0.25
    model.save_pretrained(tmp_path)
    loaded_model = RobustMTForConditionalGeneration.from_pretrained(tmp_path)
    torch.testing.assert_close(loaded_model.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert (loaded_model.generation_config.length_penalty, loaded_model.generation_config.num_beams) == (0.25, 5)


@pytest.mark.parametrize("probability", [0.1, 0.5])
def test_dropout_mask_has_the_expected_frequency_and_mean(probability):
    torch.manual_seed(0)
    mask = sample_dropout_mask((50_001, 4), probability, torch.empty(0))
    assert (mask == 0).float().mean(dim=0).tolist() == pytest.approx([probability] * 4, abs=0.01)
    assert mask.mean().item() == pytest.approx(1, abs=0.01)


def test_word_type_dropout_drops_all_occurrences_of_a_type():
    torch.manual_seed(0)
    token_ids = torch.tensor([[5, 6, 5]]).repeat(2000, 1)
    is_dropped = apply_word_type_dropout(torch.ones(2000, 3, 1), token_ids, 0.1, training=True)[:, :, 0] == 0
    assert torch.equal(is_dropped[:, 0], is_dropped[:, 2])
    assert not torch.equal(is_dropped[:, 0], is_dropped[:, 1])
    assert is_dropped.float().mean().item() == pytest.approx(0.1, abs=0.02)


def test_fused_lstm_equals_the_module():
    lstm, inputs = torch.nn.LSTM(4, 6, batch_first=True), torch.randn(3, 5, 4)
    torch.testing.assert_close(run_fused_lstm(lstm, inputs)[0], lstm(inputs)[0])


def test_variational_dropout_uses_one_mask_for_all_positions():
    torch.manual_seed(0)
    inputs = torch.randn(20, 5, 4, requires_grad=True)
    lstm = torch.nn.LSTM(4, 60, batch_first=True)
    run_fused_lstm(lstm, inputs, variational_dropout=0.5)[0].sum().backward()
    assert 15 < (lstm.weight_hh_l0.grad == 0).all(dim=0).sum() < 45
    is_dropped = inputs.grad == 0
    assert torch.equal(is_dropped.all(dim=1), is_dropped.any(dim=1))
    assert 0.3 < is_dropped.float().mean() < 0.7


def test_recurrent_dropout_of_the_decoder_preserves_the_mean():
    decoder = create_model("input_feeding", variational_dropout=0.3).decoder
    inputs = torch.randn(2, 48)
    expected_gates = decoder._create_recurrence()(inputs)
    samples = torch.stack([decoder.train()._create_recurrence()(inputs) for _ in range(2000)])
    assert samples.std(dim=0).min() > 0.5
    torch.testing.assert_close(samples.mean(dim=0), expected_gates, atol=0.3, rtol=0)


@pytest.mark.parametrize("batch_shape", [(), (2,)])
def test_step_product_has_the_gradients_of_a_matrix_product(batch_shape):
    def run_recurrence(weight, state):
        multiply = create_step_product(weight)
        for _ in range(3):
            state = multiply(state).tanh()
        return state

    arguments = [torch.randn(*batch_shape, rows, 4, dtype=torch.float64, requires_grad=True) for rows in (4, 3)]
    assert torch.autograd.gradcheck(run_recurrence, arguments)


@pytest.mark.parametrize("column_count", [10, 4096, 5003])
def test_top_scores_equal_topk(column_count):
    scores = torch.randperm(20 * column_count, generator=torch.Generator().manual_seed(0)).view(20, -1).float()
    scores[0], scores[1] = scores[0].sort().values, scores[1].sort(descending=True).values
    torch.testing.assert_close(find_top_scores(scores, 10), tuple(scores.topk(10)))


@pytest.mark.parametrize("settings", [{"decoder_type": "gru"}, {"dropout": 1.0}, {"embedding_size": 0}])
def test_invalid_config_is_rejected(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        RobustMTConfig(**settings)
