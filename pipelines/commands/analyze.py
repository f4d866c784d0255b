"""`leverlab analyze`: the verdict and the report for a table of trials made elsewhere."""

import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from pipelines.commands.arguments import add_out, command_parser
from pipelines.errors import Exit, InputError
from scorers.design import TABLE_LEVER, Design
from scorers.trial import METRICS, Trial
from scorers.wording import listed

MOST_CANDIDATES = 50
DETAILS = f"""\
FILE is CSV, TSV, JSON Lines or Parquet, with one row for each trial.
It needs the columns case_id (or case, or task) and arm, and at least one metric:
  {", ".join(METRICS)}
It may have trial, status, activated, cli, cli_version and model."""


def parser() -> ArgumentParser:
    examples = ("trials.csv --baseline off", "runs.jsonl --baseline v1 --column arm=version --column passed=resolved")
    parser = command_parser("analyze", *examples, details=DETAILS)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE")
    add("--baseline", required=True, metavar="ARM", help="the arm that the others are compared with")
    add("--candidate", action="append", metavar="ARM", help="compare only this arm; may be repeated")
    add("--primary", default="passed", choices=METRICS, metavar="METRIC", help="what decides (default: passed)")
    add("--margin", type=float, default=0.1, help="the largest difference that counts as none (default: 0.1)")
    add("--direction", choices=("lower", "higher"), help="which way `value` is better")
    add("--column", action="append", default=[], metavar="FIELD=HEADER", help="a column's other name; may be repeated")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, where the numbers do not show it")
    add("--name", help="the experiment's name (default: the file's)")
    add("--fail-on", action="append", default=[], metavar="WORD", help="a verdict or decision that gives exit status 1")
    add("--json", action="store_true", help="print result.json alone on stdout")
    add_out(parser)
    return parser


def main(argv: list[str]) -> int:
    arguments = parser().parse_args(argv)
    from pipelines.planning import LEDGER_FILE, gate_words
    from pipelines.spec import results_folder
    from pipelines.store import Store
    from pipelines.tables import read_table

    fail_on = gate_words(tuple(word for words in arguments.fail_on for word in words.split(",")))
    table = read_table(arguments.file, renamed_columns(arguments.column), arguments.decimal)
    arms = chosen_arms(arguments, table.trials)
    trials = sorted((trial for trial in table.trials if trial.arm in arms), key=lambda trial: trial.key)
    design = design_of(arguments, arms, trials)
    store = Store(results_folder(arguments.out))
    if table.unused:
        print(f"notice: columns not used: {listed(table.unused)}. --column FIELD=HEADER takes one in.", file=sys.stderr)

    from pipelines import ledger
    from pipelines.files import encode
    from pipelines.publish import publish_table
    from reports.terminal import print_result

    name, command = arguments.name or arguments.file.stem, shlex.join(["leverlab", "analyze", *argv])
    result = publish_table(store, name, design, trials, source=arguments.file.resolve(), command=command)
    ledger.record(result, Path(LEDGER_FILE))
    if arguments.json:
        print(encode(result).decode(), end="")
    print_result(result, stderr=arguments.json)
    return Exit.GATE_FAILED if result.is_any_of(fail_on) else Exit.RAN


def renamed_columns(flags: list[str]) -> dict[str, str]:
    from pipelines.tables import FIELDS

    renamed = {}
    for flag in flags:
        field, equals, header = flag.partition("=")
        field = "case_id" if field == "case" else field
        if not equals or field not in FIELDS:
            raise InputError(f"--column {flag} is not FIELD=HEADER. The fields are: {', '.join(FIELDS)}.")
        if not header and field in ("case_id", "arm"):
            raise InputError(f"--column {flag} leaves out {field}, which every trial needs. Name its column.")
        renamed[field] = header
    return renamed


def chosen_arms(arguments: Namespace, trials: list[Trial]) -> list[str]:
    """The baseline, then the candidates."""
    from pipelines.tables import tidy

    present = sorted({trial.arm for trial in trials})
    if len(present) == 1:
        raise InputError(f"{arguments.file} has only the arm {present[0]!r}. Add the trials of another to compare.")
    baseline = tidy(arguments.baseline)
    candidates = list(dict.fromkeys(map(tidy, arguments.candidate or ()))) or [
        arm for arm in present if arm != baseline
    ]
    for arm in (baseline, *candidates):
        if arm not in present:
            choices = ", ".join(present[:MOST_CANDIDATES])
            raise InputError(f"{arguments.file} has no arm {arm!r}. Choose one of: {choices}.")
    if len(candidates) > MOST_CANDIDATES:
        raise InputError(
            f"{arguments.file} has {len(candidates):,} candidates, and the limit is {MOST_CANDIDATES}. "
            "Check the arm column, or choose some with --candidate."
        )
    return [baseline, *candidates]


def design_of(arguments: Namespace, arms: list[str], trials: list[Trial]) -> Design:
    primary = arguments.primary
    measured = [metric for metric in METRICS if any(getattr(trial, metric) is not None for trial in trials)]
    if primary not in measured:
        instead = f", or choose --primary from: {', '.join(measured)}" if measured else ""
        raise InputError(f"{arguments.file} has no values for {primary}. Pass --column {primary}=HEADER{instead}.")
    if primary == "value" and not arguments.direction:
        raise InputError("it is not known which way value is better. Pass --direction lower or --direction higher.")
    cases = {arm: {trial.case_id for trial in trials if trial.arm == arm} for arm in arms}
    if not any(cases[arms[0]] & cases[arm] for arm in arms[1:]):
        raise InputError(f"{arguments.file} has no case in both {arms[0]} and another arm. Name cases alike in each.")
    try:
        return Design(
            cases=sorted({trial.case_id for trial in trials}),
            baseline=arms[0],
            candidates=arms[1:],
            k=max(Counter((trial.case_id, trial.arm) for trial in trials).values()),
            primary=primary,
            margin=arguments.margin,
            direction=arguments.direction,
            lever=TABLE_LEVER,
        )
    except ValueError as error:
        raise InputError(str(error)) from None
