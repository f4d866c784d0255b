"""`leverlab sql`."""

import sys
from argparse import Namespace

import duckdb

from pipelines.errors import Exit, InputError
from pipelines.spec import results_folder
from pipelines.store import Store
from reports.rows import write_csv, write_json, write_table

BATCH_ROWS = 5000


def main(arguments: Namespace) -> int:

    if not (store := Store(results_folder(arguments.out))).exists:
        raise InputError(f"there is no history in {store.out}. Run an experiment, or name the folder with --out.")
    query = arguments.query
    try:
        kinds = [statement.type for statement in duckdb.extract_statements(query)]
        if kinds == [duckdb.StatementType.MULTI]:  # it holds a PIVOT; as a subquery it can only read
            query = f"FROM ({query.strip().rstrip(';')}\n)"
        elif kinds != [duckdb.StatementType.SELECT]:
            raise InputError("leverlab sql only reads. Give it one SELECT (or DESCRIBE, SHOW, SUMMARIZE, FROM, PIVOT).")
        with store.snapshot() as connection:
            cursor = connection.execute(query)
            names = [column[0] for column in cursor.description]
            rows = (row for batch in iter(lambda: cursor.fetchmany(BATCH_ROWS), []) for row in batch)
            (write_json if arguments.json else write_csv if arguments.csv else write_table)(names, rows, sys.stdout)
    except duckdb.Error as error:
        raise InputError(f"{error}\n`leverlab sql 'DESCRIBE trials'` lists a relation's columns.") from None
    return Exit.RAN
