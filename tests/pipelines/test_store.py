import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from pipelines.store.migrations import FORMAT_VERSION
from tests.lab import FIX, HAS_SKILL, ROOT, eventually

COLUMNS = {
    "experiments": "experiment_id name lever k started_at complete simulated confounded sweep_id spec",
    "sweeps": "sweep_id started_at confounded confounds",
    "trials": "experiment_id case_id arm trial status outcome passed lint build diff_lines cost_usd input_tokens "
    "output_tokens turns seconds value activated cli cli_version model started_at",
    "comparisons": "experiment_id baseline candidate metric effect ci_low ci_high p verdict decision",
}
CLIENT = """
import duckdb, sys
history = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == "read")
for query in sys.stdin:
    print(history.sql(query).fetchall()[0][0], flush=True)
"""


@pytest.fixture
def released(offline_lab):
    """A results folder as version 1 stored it: a sweep, a judged run, one cut short by its budget, and a table."""
    offline_lab.restore_version_1()
    return offline_lab


def client(lab, mode, **options):
    command = [sys.executable, "-c", CLIENT, lab.out / "history.duckdb", mode]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options)

    def ask(query):
        print(query, file=process.stdin, flush=True)
        return process.stdout.readline().strip()

    return process, ask


@pytest.mark.parametrize("mode", ["read", "write"])
def test_a_client_that_holds_the_history_neither_stalls_a_run_nor_misses_its_rows(lab, mode):
    lab.spec()
    lab.run()
    process, ask = client(lab, mode)
    with process:
        assert ask("SELECT count(*) FROM trials") == "2"
        lab.run("k=2")
        assert ask("SELECT count(*) FROM trials") == "6" and len(lab.sql("FROM trials")) == 6
    with duckdb.connect(lab.out / "history.duckdb") as history:
        assert history.sql("SELECT count(*), count(*) FILTER (complete) FROM experiments").fetchall() == [(2, 2)]


def test_experiments_share_a_folder_and_sql_works_during_a_run(lab):
    lab.spec(f'[ "$2" = quick ] || while [ ! -e {lab.folder}/go ]; do sleep 0.1; done')
    waiting = lab.start("run", "name=slow", "task.cases=[{id:a,prompt:quick},{id:b,prompt:slow}]", "workers=4")
    eventually(lambda: len(lab.sql("FROM trials")) == 2, 200)
    lab.run("task.cases.0.prompt=quick")
    rows = json.loads(lab.command("sql", "SELECT name, complete FROM experiments ORDER BY 1", "--json").out)
    assert rows == [{"name": "slow", "complete": False}, {"name": "trial", "complete": True}]
    assert lab.command("report").code == 0 and (lab.out / "history.html").exists()
    (lab.folder / "go").touch()
    assert waiting.communicate() and waiting.returncode == 0
    assert len(lab.sql("FROM trials")) == 6


def test_a_moved_folder_opens_resumes_and_keeps_apart_from_its_successor(lab):
    lab.spec(f"""echo '{{"cost_usd": 1}}' > $1; {HAS_SKILL} && {FIX}""", k=2, budget_usd=2)
    lab.run(code=3)
    moved = lab.out.rename(lab.folder / "moved")
    lab.run("budget_usd=9")
    with duckdb.connect(moved / "history.duckdb") as history:
        assert history.sql("SELECT count(*) FROM trials").fetchall() == [(2,)]
    assert Path(lab.run("resume=last", "out=moved", "budget_usd=9")["report"]).is_relative_to(moved)


def test_a_version_1_folder_opens_whole(released):
    lab = released
    for relation, columns in COLUMNS.items():
        assert set(columns.split()) <= set(lab.sql(f"FROM {relation}")[0])
    counts = [len(lab.sql(f"FROM {relation}")) for relation in ("experiments", "sweeps", "trials", "judgements")]
    assert counts == [5, 1, 38, 3]
    for row in lab.sql("FROM experiments"):
        assert lab.command("report", row["experiment_id"]).code == lab.command("review", row["experiment_id"]).code == 0
    shutil.rmtree(lab.out / "experiments")
    assert len(lab.sql("FROM trials")) == 38


def test_duckdb_1_opens_the_history(lab):
    old = ROOT / ".duckdb-1"
    if not old.exists() and not os.environ.get("CI"):
        pytest.skip("`.ci/run` installs DuckDB 1.x for this")
    lab.spec()
    lab.run()
    process, ask = client(lab, "read", env=os.environ | {"PYTHONPATH": str(old)})
    with process:
        lab.run()
        assert ask("SELECT version()").startswith("v1.")
        assert [ask(f"SELECT count(*) FROM {relation}") for relation in ("experiments", "trials", "sweeps")] == list(
            "240"
        )
        assert ask("SELECT max(verdict) FROM comparisons") == "inconclusive"


def test_a_newer_schema_is_refused(released):
    (released.out / "format.json").write_text(json.dumps({"schema": FORMAT_VERSION + 1}))
    for command in (["sql", "FROM trials"], ["report"], ["run", "k=1"]):
        assert "written by a newer leverlab" in released.refused(*command)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM stored.lines",
        "COPY trials TO 'x.csv'",
        "FROM trials; DROP VIEW trials",
        "FROM nowhere",
        "",
        "COPY (PIVOT trials ON arm) TO 'x.csv'",
    ],
)
def test_sql_only_reads(released, query):
    before = (released.out / "history.duckdb").read_bytes()
    assert released.refused("sql", query).startswith("error: ")
    assert (released.out / "history.duckdb").read_bytes() == before and not (released.folder / "x.csv").exists()


def test_sql_prints_tables_json_and_csv_in_which_no_cell_is_a_formula(released):
    query = """SELECT '=1+1' AS "@a", -1.5 AS n, chr(27) || '[2J' AS e, 'nan'::DOUBLE AS x, now() AS t, [1] AS l"""
    header, row = csv.reader(io.StringIO(released.command("sql", query, "--csv").out))
    assert (header[0], row[:2]) == ("'@a", ["'=1+1", "-1.5"])
    (row,) = json.loads(released.command("sql", query, "--json").out)
    assert (row["@a"], row["n"], row["x"], row["l"]) == ("=1+1", -1.5, None, [1])
    table = released.command("sql", query).out
    assert "=1+1" in table and "\x1b" not in table
