"""What the commands' argument parsers share."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from pipelines.cli import COMMANDS


def command_parser(name: str, *examples: str, details: str = "") -> ArgumentParser:
    summary = COMMANDS[name]
    return ArgumentParser(
        prog=f"leverlab {name}",
        description=f"{summary[0].upper()}{summary[1:]}.\n\n{details}".strip(),
        epilog="example:\n" + "\n".join(f"  leverlab {name} {example}".rstrip() for example in examples),
        formatter_class=RawDescriptionHelpFormatter,
    )


def add_overrides(parser: ArgumentParser) -> None:
    """Parse with `parse_intermixed_args`, so that flags may stand between the overrides."""
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides; spec=FILE names the spec")


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the results folder (default: that of ./leverlab.yaml, else .leverlab)"
    )
