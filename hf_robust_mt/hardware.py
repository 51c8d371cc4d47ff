"""The instruction sets of the CPU, and tuning of the allocator that holds CPU tensors."""

import ctypes
import platform

import torch

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
# The threshold for a separate mapping is the greatest that glibc accepts.
PARAMETER_VALUES = {M_MMAP_THRESHOLD: 32 * 2**20, M_TOP_PAD: 64 * 2**20, M_TRIM_THRESHOLD: 2**30}


def has_cpu_capability(*names: str) -> bool:
    """Return whether the CPU has any of the instruction sets."""
    return any(map(torch.cpu.get_capabilities().get, names))


def retain_freed_memory() -> None:
    """Stop glibc from returning each step's temporary tensors to the kernel, which causes page faults in the next."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in PARAMETER_VALUES.items():
            ctypes.CDLL(None).mallopt(parameter, value)
