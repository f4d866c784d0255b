"""`leverlab sql`."""

import sys

from pipelines.commands.arguments import add_out, command_parser
from pipelines.errors import Exit, InputError

DETAILS = "The relations are experiments, trials, comparisons, sweeps, attempts and judgements. It only ever reads."
BATCH_ROWS = 5000


def main(argv: list[str]) -> int:
    parser = command_parser("sql", '"SELECT arm, avg(passed::INT) FROM trials GROUP BY arm"', details=DETAILS)
    parser.add_argument("query", metavar="QUERY", help="one SELECT, in DuckDB's dialect")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print a list of row objects")
    form.add_argument("--csv", action="store_true", help="print CSV, safe to open in a spreadsheet")
    add_out(parser)
    arguments = parser.parse_args(argv)

    import duckdb

    from pipelines.spec import results_folder
    from pipelines.store import Store, history
    from reports.rows import write_csv, write_json, write_table

    if not (store := Store(results_folder(arguments.out))).exists:
        raise InputError(f"there is no history in {store.out}. Run an experiment, or name the folder with --out.")
    query = arguments.query
    try:
        kinds = [statement.type for statement in duckdb.extract_statements(query)]
        if kinds == [duckdb.StatementType.MULTI]:  # it holds a PIVOT; as a subquery it can only read
            query = f"FROM ({query.strip().rstrip(';')}\n)"
        elif kinds != [duckdb.StatementType.SELECT]:
            raise InputError("leverlab sql only reads. Give it one SELECT (or DESCRIBE, SHOW, SUMMARIZE, FROM, PIVOT).")
        with history.snapshot(store.out) as connection:
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description]
            rows = (row for batch in iter(lambda: cursor.fetchmany(BATCH_ROWS), []) for row in batch)
            (write_json if arguments.json else write_csv if arguments.csv else write_table)(names, rows, sys.stdout)
    except duckdb.Error as error:
        raise InputError(f"{error}\n`leverlab sql 'DESCRIBE trials'` lists a relation's columns.") from None
    return Exit.RAN
