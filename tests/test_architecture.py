import ast
import json
import re
import subprocess
import sys

import grimp
import pytest

from pipelines.commands.usage import COMMANDS
from pipelines.spec.composition import kinds
from scorers.result import json_schema
from tests.lab import ROOT

MAY_IMPORT = {"conf": set(), "scorers": set(), "reports": {"scorers"}, "pipelines": {"conf", "scorers", "reports"}}
HEAVY = {"numpy", "prefect", "pingouin", "plotly", "pandas", "scipy", "duckdb"}


def imports(package):
    nodes = [node for file in (ROOT / package).rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.split(".")[0] for name in names}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_data_moves_one_way(package):
    assert imports(package) & {*MAY_IMPORT, "tests"} <= MAY_IMPORT[package] | {package}


def test_reports_compute_no_statistic_and_scorers_do_no_io():
    assert not imports("reports") & {"pingouin", "scipy", "statsmodels", "statistics"}
    assert not imports("scorers") & {"pathlib", "os", "subprocess", "duckdb", "prefect"}


def test_help_has_an_example_and_neither_it_nor_a_spec_error_imports_a_heavy_library(tmp_path):
    code = f"""
import contextlib, sys
from pipelines.cli import COMMANDS, main
for command in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
assert main(["run", "k=0"]) == main(["run", "lever.candidates=[nowhere]"]) == main(["nonsense"]) == 2
assert not {HEAVY} & set(sys.modules), {HEAVY} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert all(f"example:\n  leverlab {command}" in done.stdout for command in COMMANDS)


def test_the_published_schema_is_that_of_the_records():
    """To mend a failure, write `json_schema()` to that file."""
    assert json.loads((ROOT / "docs/result.schema.json").read_text()) == json.loads(json.dumps(json_schema()))


def sources(*packages):
    files = (file for package in packages for file in (ROOT / package).rglob("*.py"))
    return {".".join(file.relative_to(ROOT).with_suffix("").parts): ast.parse(file.read_bytes()) for file in files}


def test_at_most_five_modules_stand_loose():
    assert len(list((ROOT / "pipelines").glob("*.py"))) <= 5


def test_a_function_imports_a_module_of_ours_only_to_put_off_a_heavy_library():
    graph = grimp.build_graph(*MAY_IMPORT, include_external_packages=True, cache_dir=None)
    late = [
        (module, node)
        for module, tree in sources("pipelines", "reports", "scorers").items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in MAY_IMPORT
    ]
    assert late
    for module, node in late:
        imported = {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)} & graph.modules
        assert any(graph.find_upstream_modules(name) & HEAVY for name in imported), (module, node.module)


def test_no_kind_of_lever_or_agent_is_tested_by_name():
    def names_a_kind(node):
        return isinstance(node, ast.Constant) and node.value in (*kinds("lever"), *kinds("agent"), "table")

    tested = [
        (module, ast.unparse(node))
        for module, tree in sources("pipelines", "reports", "scorers").items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        and any(names_a_kind(part) for side in (node.left, *node.comparators) for part in getattr(side, "elts", [side]))
        and re.search(r"\b(lever|agent)\b", ast.unparse(node))
    ]
    assert tested == []
