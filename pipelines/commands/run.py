"""`leverlab run`."""

from argparse import Namespace

from pipelines.launch.running import exit_status, run


def main(arguments: Namespace) -> int:
    return exit_status(*run(arguments.overrides, arguments.multirun))
