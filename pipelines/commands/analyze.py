"""`leverlab analyze`: the verdict and the report for a table of trials made elsewhere."""

import shlex
import sys
from argparse import Namespace
from collections import Counter
from pathlib import Path

from pipelines.errors import Exit, InputError
from pipelines.importers.tables import FIELDS, read_table, tidy
from pipelines.plan.making import gate_words
from pipelines.results import ledger
from pipelines.results.description import describe_table
from pipelines.results.publish import begin, publish
from pipelines.spec import results_folder
from pipelines.spec.loading import LEDGER_FILE
from pipelines.store import Store
from pipelines.system.files import encode
from reports.terminal import print_result
from scorers.design import Design, Traits
from scorers.metrics import COST, METRICS, VALUE
from scorers.trial import Trial
from scorers.wording import listed

MOST_CANDIDATES = 50


def main(arguments: Namespace) -> int:

    fail_on = gate_words(tuple(word for words in arguments.fail_on for word in words.split(",")))
    table = read_table(arguments.file, renamed_columns(arguments.column), arguments.decimal, arguments.primary)
    arms = chosen_arms(arguments, table.trials)
    trials = sorted((trial for trial in table.trials if trial.arm in arms), key=lambda trial: trial.key)
    design = design_of(arguments, arms, trials)
    store = Store(results_folder(arguments.out))
    if table.unused:
        print(f"notice: columns not used: {listed(table.unused)}. --column FIELD=HEADER takes one in.", file=sys.stderr)

    name, command = arguments.name or arguments.file.stem, shlex.join(arguments.typed)
    experiment, description = (
        store.new_experiment(name),
        describe_table(name, design, arguments.file.resolve(), command),
    )
    begin(experiment, description, design)
    experiment.journal.append("attempts", *trials)
    result = publish(experiment, description)
    ledger.record(result, Path(LEDGER_FILE), store)
    if arguments.json:
        print(encode(result).decode(), end="")
    print_result(result, stderr=arguments.json)
    return Exit.GATE_FAILED if result.is_any_of(fail_on) else Exit.RAN


def renamed_columns(flags: list[str]) -> dict[str, str]:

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
    measured = [metric for metric in METRICS if any(trial.measure(metric) is not None for trial in trials)]
    if primary not in measured:
        instead = f", or choose --primary from: {', '.join(measured)}" if measured else ""
        raise InputError(f"{arguments.file} has no values for {primary}. Pass --column {primary}=HEADER{instead}.")
    if primary == VALUE.name and not arguments.direction:
        raise InputError("it is not known which way value is better. Pass --direction lower or --direction higher.")
    if arguments.goal == "cheaper" and COST.name not in measured:
        raise InputError(f"--goal cheaper needs costs, and {arguments.file} has none. Pass --column cost_usd=HEADER.")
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
            goal=arguments.goal,
            pass_margin=arguments.pass_margin,
            direction=arguments.direction,
            lever="table",
            traits=Traits(imported=True),
        )
    except ValueError as error:
        raise InputError(str(error)) from None
