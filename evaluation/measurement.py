"""The wall time and the peak memory of a command, and the wall time of a call."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_RSS_UNITS_PER_MEBIBYTE = 2**20 if sys.platform == "darwin" else 2**10
ROBUST_MT = (sys.executable, "-m", "hf_robust_mt")


@dataclass(frozen=True, slots=True, order=True)
class Measurement:
    seconds: float
    peak_mebibytes: float
    log: str


def measure_seconds(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_command(command: Sequence[object], *, directory: Path | None = None) -> Measurement:
    """Run `command` on the CPU. If it fails, exit with the end of its output."""
    # Installed packages have cached bytecode, and so must an editable installation.
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONDONTWRITEBYTECODE": ""}
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log_file:
        start_time = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=log_file, stderr=log_file, cwd=directory, env=environment
        )
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start_time
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        log_file.seek(0)
        log = log_file.read()
    if process.returncode != 0:
        sys.exit(f"{log[-3000:]}\n{' '.join(map(str, command[:4]))} exited with status {process.returncode}")
    return Measurement(seconds, usage.ru_maxrss / MAX_RSS_UNITS_PER_MEBIBYTE, log)
