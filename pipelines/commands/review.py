"""`leverlab review`."""

from pathlib import Path

from pipelines.commands.arguments import add_out, command_parser
from pipelines.errors import Exit

DETAILS = "It changes nothing, recomputes from the stored trials, and says APPROVE, REVERT or INSUFFICIENT."


def main(argv: list[str]) -> int:
    parser = command_parser("review", "last", "leverlab.yaml --json", details=DETAILS)
    parser.add_argument("subject", nargs="?", metavar="ID or SPEC", help="default: the last experiment, else the spec")
    parser.add_argument("--json", action="store_true", help="print the review as JSON")
    add_out(parser)
    arguments = parser.parse_args(argv)

    from pipelines.files import encode
    from pipelines.spec import quoted, results_folder
    from pipelines.store import Store
    from reports.formats import printable

    subject, store = arguments.subject, Store(results_folder(arguments.out))
    is_spec = subject.endswith((".yaml", ".yml")) or Path(subject).is_file() if subject else not store.experiments()
    if is_spec:
        from pipelines.planning import make_plan
        from pipelines.review.before import review_spec
        from pipelines.spec import load_spec

        review = review_spec(make_plan(load_spec([f"spec={quoted(subject)}"] if subject else [])))
    else:
        from pipelines.review.after import review_experiment

        review = review_experiment(store.find(subject or "last"), store)
    if arguments.json:
        print(encode(review).decode(), end="")
        return Exit.RAN
    lines = [f"{review.verdict}: {review.subject}" + " (simulated)" * review.simulated, ""]
    lines += [f"  {'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}" for check in review.checks]
    print(printable("\n".join([*lines, "", f"Next: {review.next_step}"])))
    return Exit.RAN
