"""`leverlab regrade`."""

from argparse import Namespace

from pipelines.launch.regrade.running import regrade
from pipelines.launch.running import exit_status


def main(arguments: Namespace) -> int:
    plan, result = regrade(arguments.id, arguments.overrides)
    return exit_status([plan], [result])
