"""Entry point of `accelerate launch -m hf_robust_mt.training`."""

import sys

from hf_robust_mt.__main__ import run_process

if __name__ == "__main__":
    run_process(["train", *sys.argv[1:]])
