"""Entry point of `accelerate launch -m hf_robust_mt.training`."""

import sys

from hf_robust_mt.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
