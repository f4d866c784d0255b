"""`python -m pipelines.run ARGS`: the same program as `leverlab run ARGS`."""

import sys

from pipelines.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
