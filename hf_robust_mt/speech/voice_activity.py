"""Silero's voice activity detector, run on many frames at a time.

The weights come from the `silero-vad` package. Its own runners need ONNX Runtime or the removed TorchScript.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import distribution

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from hf_robust_mt.speech.audio import Samples

FRAME_SAMPLE_COUNT, CONTEXT_SAMPLE_COUNT = 512, 64
WEIGHTS_PATH = "silero_vad/data/silero_vad_16k.safetensors"
CONVOLUTION_STRIDES = {"conv1": 1, "conv2": 2, "conv3": 2, "conv4": 1}
SPECTRUM_STRIDE = 128

type LstmState = tuple[Tensor, Tensor] | None


class SileroNetwork:
    def __init__(self) -> None:
        self.weights = load_file(str(distribution("silero-vad").locate_file(WEIGHTS_PATH)))
        self.lstm = nn.LSTM(*[self.weights["lstm_cell.weight_hh"].shape[1]] * 2)
        self.lstm.load_state_dict({key: self.weights[f"lstm_cell.{key[:-3]}"] for key in self.lstm.state_dict()})

    @torch.no_grad()
    def compute_probabilities(self, frames: Tensor, state: LstmState) -> tuple[Tensor, LstmState]:
        """Map consecutive frames, each preceded by its context, to probabilities of speech (frame_count,)."""
        basis = self.weights["stft_conv.weight"][:, 0]
        padded_frames = nn.functional.pad(frames, (0, CONTEXT_SAMPLE_COUNT), "reflect")
        spectra = padded_frames.unfold(1, basis.shape[1], SPECTRUM_STRIDE) @ basis.T
        features = torch.hypot(*spectra.chunk(2, dim=-1)).transpose(1, 2)
        for name, stride in CONVOLUTION_STRIDES.items():
            features = self._convolve(name, features, stride=stride, padding=1).relu()
        outputs, state = self.lstm(features[:, :, 0], state)
        return self._convolve("final_conv", outputs.relu()[:, :, None]).sigmoid().flatten(), state

    def _convolve(self, name: str, inputs: Tensor, **options: int) -> Tensor:
        return torch.conv1d(inputs, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"], **options)


@cache
def load_network() -> SileroNetwork:
    return SileroNetwork()


def detect_voice_activity(blocks: Iterable[Samples]) -> Iterator[tuple[Samples, NDArray[np.float32]]]:
    """Yield whole frames (frame_count, `FRAME_SAMPLE_COUNT`), and the probability of speech in each.

    A last partial frame, of under 32 ms, is dropped.
    """
    pending_samples, state = np.zeros(CONTEXT_SAMPLE_COUNT, np.float32), None
    for block in blocks:
        pending_samples = np.concatenate([pending_samples, block])
        if len(pending_samples) >= (window_size := CONTEXT_SAMPLE_COUNT + FRAME_SAMPLE_COUNT):
            frames = torch.from_numpy(pending_samples).unfold(0, window_size, FRAME_SAMPLE_COUNT)
            probabilities, state = load_network().compute_probabilities(frames, state)
            yield frames[:, CONTEXT_SAMPLE_COUNT:].numpy(), probabilities.numpy()
            pending_samples = pending_samples[len(frames) * FRAME_SAMPLE_COUNT :]
