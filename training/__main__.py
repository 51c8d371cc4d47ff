"""Entry point of `accelerate launch training`: `robust-mt train` on every process."""

import runpy

if __name__ == "__main__":
    runpy.run_module("hf_robust_mt.training", run_name="__main__")
