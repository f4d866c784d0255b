"""`leverlab review`."""

from argparse import Namespace
from pathlib import Path

from pipelines.errors import Exit
from pipelines.plan import make_plan
from pipelines.results.review.before import review_spec
from pipelines.spec import load_spec, quoted, results_folder
from pipelines.store import Store
from pipelines.system.files import encode
from reports.formats import printable


def main(arguments: Namespace) -> int:

    subject, store = arguments.subject, Store(results_folder(arguments.out))
    is_spec = subject.endswith((".yaml", ".yml")) or Path(subject).is_file() if subject else not store.experiments()
    if is_spec:
        review = review_spec(make_plan(load_spec([f"spec={quoted(subject)}"] if subject else [])))
    else:
        from pipelines.results.review.after import review_experiment

        review = review_experiment(store.find(subject or "last"), store)
    if arguments.json:
        print(encode(review).decode(), end="")
        return Exit.RAN
    lines = [f"{review.verdict}: {review.subject}" + " (simulated)" * review.simulated, ""]
    lines += [f"  {'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}" for check in review.checks]
    print(printable("\n".join([*lines, "", f"Next: {review.next_step}"])))
    return Exit.RAN
