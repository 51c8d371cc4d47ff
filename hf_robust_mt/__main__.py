"""Entry point of `python -m hf_robust_mt`."""

import sys

from hf_robust_mt.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
