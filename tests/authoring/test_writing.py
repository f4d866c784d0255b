import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipelines.authoring.writing import render
from pipelines.spec.document import read_document

TRICKY = ["3.10", "1e3", "true", "null", "~", "", "<<", "${HOME}", "a: b # c", "x\n\n", " x\n...\n", "\x85", "\u2028"]
texts = st.text(max_size=20) | st.sampled_from(TRICKY)
leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)


@settings(derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck), database=None)
@given(text=texts, value=values)
def test_a_spec_reads_back_as_it_was_written(tmp_path, text, value):
    cases = [{"id": "a", "input": value, "expected": text, "why": text}, {"id": "b", "prompt": text}]
    document = {"name": text, "task": {"test": text, "cases": cases}}
    (file := tmp_path / "spec.yaml").write_text(render(document, [text], cases[:1]), encoding="utf-8")
    assert json.dumps(read_document(file)) == json.dumps(document)


@pytest.mark.parametrize("command", ["init", "quick", "mine", "propose"])
def test_help_has_an_example(offline_lab, capsys, command):
    with pytest.raises(SystemExit):
        offline_lab.command(command, "--help")
    assert f"example:\n  leverlab {command}" in capsys.readouterr().out
