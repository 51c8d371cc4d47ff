"""Tuning of the C allocator, which holds the memory of CPU tensors."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
# The threshold for a separate mapping is the greatest that glibc accepts.
PARAMETER_VALUES = {M_MMAP_THRESHOLD: 32 * 2**20, M_TOP_PAD: 64 * 2**20, M_TRIM_THRESHOLD: 2**30}


def retain_freed_memory() -> None:
    """Stop glibc from returning each step's temporary tensors to the kernel, which causes page faults in the next."""
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in PARAMETER_VALUES.items():
            ctypes.CDLL(None).mallopt(parameter, value)
