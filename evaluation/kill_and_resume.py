"""Kills a training run at random moments, repeats its command each time, and compares it with an unbroken run."""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path

from evaluation.comparison import create_run_directory
from evaluation.measurement import ROBUST_MT, measure_command
from hf_robust_mt.training.checkpoints import STAGING_DIRECTORY_NAME

KILL_COUNT, STEP_COUNT, SAVE_INTERVAL = 20, 250, 2
# Most of a short run is its start-up, so most delays count from the first step.
START_UP_KILL_FRACTION, MAX_START_UP_SECONDS, MAX_TRAINING_SECONDS = 0.15, 10.0, 3.0
# A save takes little of the time, so some kills wait for the next one.
SAVE_KILL_FRACTION, MAX_SAVE_SECONDS = 0.4, 0.05


def kill_at_random_moment(command: list[str], staging_directory: Path, rng: random.Random) -> bool:
    """Return whether the process was still running."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        if rng.random() < START_UP_KILL_FRACTION:
            time.sleep(rng.uniform(0, MAX_START_UP_SECONDS))
        elif any(line.startswith("Starting") for line in process.stderr or ()):
            time.sleep(rng.uniform(0, MAX_TRAINING_SECONDS))
            if rng.random() < SAVE_KILL_FRACTION:
                while process.poll() is None and not staging_directory.exists():
                    time.sleep(0.002)
                time.sleep(rng.uniform(0, MAX_SAVE_SECONDS))
        process.kill()
    return process.returncode < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, usage="%(prog)s DATA_OPTIONS_OF_TRAIN")
    _, options = parser.parse_known_args()
    directory, rng = create_run_directory("kill"), random.Random(0)
    limits = ["--max-steps", STEP_COUNT, "--save-steps", SAVE_INTERVAL, "--save-total-limit", 1, "--use-cpu"]
    unbroken, killed = (directory / name for name in ("unbroken", "killed"))
    command = list(map(str, [*ROBUST_MT, "train", *options, *limits, "--output-dir"]))
    measure_command([*command, unbroken])
    for number in range(1, KILL_COUNT + 1):
        if not kill_at_random_moment([*command, str(killed)], killed / STAGING_DIRECTORY_NAME, rng):
            sys.exit(f"run {number} ended before it was killed")
        checkpoint_names = sorted(path.name for path in killed.glob("checkpoint-*"))
        print(f"Kill {number}: {checkpoint_names}, in a save: {(killed / STAGING_DIRECTORY_NAME).exists()}", flush=True)
    measure_command([*command, killed])
    if len({Path(path, "model.safetensors").read_bytes() for path in (unbroken, killed)}) > 1:
        sys.exit("the weights differ")
    print("The weights are equal.")


if __name__ == "__main__":
    main()
