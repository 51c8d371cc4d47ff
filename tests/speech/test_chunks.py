import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hf_robust_mt.speech.chunks import FRAME_SECONDS, iterate_chunks
from hf_robust_mt.speech.voice_activity import FRAME_SAMPLE_COUNT, detect_voice_activity


def cut_frames(run_lengths, block_size=100):
    """The runs alternate between silence and speech. Return the frame indices of each chunk."""
    probabilities = np.repeat(np.arange(len(run_lengths)) % 2, run_lengths).astype(np.float32)
    frames = np.repeat(np.arange(len(probabilities), dtype=np.float32)[:, None], FRAME_SAMPLE_COUNT, axis=1)
    starts = range(0, len(frames), block_size)
    blocks = [(frames[start : start + block_size], probabilities[start : start + block_size]) for start in starts]
    chunks = list(iterate_chunks(blocks, max_seconds=10))
    assert all(round(chunk.start / FRAME_SECONDS) == chunk.samples[0] and chunk.duration <= 10 for chunk in chunks)
    return [chunk.samples[::FRAME_SAMPLE_COUNT].astype(int).tolist() for chunk in chunks], probabilities


def test_speech_is_padded_and_cut_at_pauses():
    chunks, _ = cut_frames([500, 50, 100, 200, 20, 200, 30])
    assert [(chunk[0], chunk[-1] + 1) for chunk in chunks] == [(492, 558), (642, 858), (862, 1078)]


@given(st.lists(st.integers(1, 400), min_size=1, max_size=8), st.integers(20, 900))
def test_each_speech_frame_is_in_one_chunk_for_any_block_size(run_lengths, block_size):
    chunks, probabilities = cut_frames(run_lengths, block_size)
    indices = [index for chunk in chunks for index in chunk]
    assert indices == sorted(set(indices))
    assert set(indices) >= set(np.flatnonzero(probabilities))
    assert chunks == cut_frames(run_lengths)[0]


def test_detector_finds_speech_for_any_block_size(synthesize_speech):
    noise = np.random.default_rng(0).normal(0, 0.01, 32_000).astype(np.float32)
    samples = np.concatenate([noise, synthesize_speech("please close the window"), noise])
    [(_, probabilities)] = detect_voice_activity([samples])
    assert max(probabilities[:55].max(), probabilities[-45:].max()) < 0.3 < probabilities[65:95].mean()
    parts = [part for _, part in detect_voice_activity(np.array_split(samples, 7))]
    np.testing.assert_allclose(np.concatenate(parts), probabilities, atol=1e-4)
