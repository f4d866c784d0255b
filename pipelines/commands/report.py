"""`leverlab report`."""

from itertools import groupby

from pipelines.commands.arguments import add_out, command_parser
from pipelines.errors import Exit, InputError


def main(argv: list[str]) -> int:
    parser = command_parser("report", "last", "")
    parser.add_argument("id", nargs="?", metavar="ID", help="an experiment, a sweep or `last`; none: the history page")
    add_out(parser)
    arguments = parser.parse_args(argv)

    from pipelines import publish
    from pipelines.spec import results_folder
    from pipelines.store import Store
    from pipelines.sweeps import render_sweep
    from reports.html import write_history
    from reports.terminal import print_result, print_sweep
    from scorers.confounds import across

    store = Store(results_folder(arguments.out))
    if arguments.id and (sweep := store.find_sweep(arguments.id)):
        print_sweep(render_sweep(sweep))
    elif arguments.id:
        print_result(publish.refresh(store.find(arguments.id)))
    else:
        if not (experiments := store.experiments()):
            raise InputError(f"there is no experiment in {store.out}. Run one, or name the results folder with --out.")
        results = [experiment.result() or publish.refresh(experiment) for experiment in experiments]
        by_name = groupby(sorted(results, key=lambda result: result.name), lambda result: result.name)
        write_history(results, page := store.out / "history.html", {name: across(list(runs)) for name, runs in by_name})
        print(f"History: {page}")
    store.fold()
    return Exit.RAN
