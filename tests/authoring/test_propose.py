import io
import json

import pytest

from pipelines.authoring.existing import read_spec
from pipelines.authoring.proposing.examples import examples
from pipelines.authoring.snapshots import Working
from pipelines.plan import make_plan
from tests.agents.clis import CLAUDE
from tests.agents.conftest import home, server  # noqa: F401
from tests.lab import commit, write

OLD = "def parse(text):\n    return int(text) if text.isdigit() else None\n"
NEW = "def parse(text):\n    text = text.replace(',', '').strip()\n    return int(text) if text.isdigit() else None\n"
TESTS = "def test_it():\n    assert parse('12') == 12\n    assert parse('x') is None\n"


@pytest.fixture
def changed(offline_lab):
    commit(offline_lab.folder, {"amounts.py": OLD, "test_amounts.py": TESTS})
    write(offline_lab.folder, {"amounts.py": NEW, "test_amounts.py": TESTS + "    assert parse('1,000') == 1000\n"})
    return offline_lab


def labels(lab):
    return {case.input: case.expected for case in read_spec(lab.folder / "leverlab.yaml").spec.task.cases}


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("test_a.py", "@mark.parametrize('a, b', [(1, (2,))])\ndef test(a, b):\n  assert m.f(a) == b", [([1], [2])]),
        ("test_a.py", "def test(s):\n  for a in (1, 2):\n    r = f(a)\n    s.assertEqual(a, r)", [([1], 1), ([2], 2)]),
        ("test_a.py", "def test():\n  want = '-'.join(['a', 'b'])\n  assert_equal(want, f(1))", [([1], "a-b")]),
        ("test_a.py", "def test():\n  assert f(1) == g(1)\n  assert f(2) != 3", [([1], "?"), ([2], "?")]),
        ("test_a.py", "def test():\n  a = [1]\n  a.append(2)\n  assert f(a) == 2\n  assert f((1,)) == 1", []),
        ("a.py", '\ufeffdef f(a):\r\n  """\r\n  >>> f(1)\r\n  \'3.10\'\r\n  """', [([1], "3.10")]),
        ("test_a.py", "assert f(10**3 - 1) == 'a' * 2\nassert f(9**9**9) == 1", [([999], "aa")]),
        ("README.md", "f('a')  # => 2\nf('b')  # slow", [(["a"], 2), (["b"], "?")]),
        ("tests/f.json", '[{"input": 1, "expected": null}]', [([1], None)]),
    ],
)
def test_labels_come_from_what_people_wrote(tmp_path, name, text, found):
    drafts = examples(Working(write(tmp_path, {name: text.encode()})), ["f"])
    assert [(draft.args, draft.expected) for draft in drafts] == found


def test_a_working_diff_reaches_a_verdict_and_open_labels_are_kept_aside(changed, prefect_server):
    assert '"1,000" → 1000 (test_amounts.py:4' in changed.command("propose", "--yes").out
    assert labels(changed) == {"1,000": 1000, "12": 12, "x": None}
    assert 'input: " 12 ", expected: "?"' in (changed.folder / "leverlab.yaml").read_text()
    passed = changed.run("k=1")["comparisons"][0]["metrics"]["passed"]
    assert (passed["baseline"], passed["candidate"]) == pytest.approx((2 / 3, 1))


def test_corrections_are_taken(changed, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("1=oops\n1=7\n-3\ny\n"))
    assert "not JSON" in changed.command("propose").err
    assert labels(changed) == {"1,000": 7, "x": None}


def test_with_no_answer_open_labels_block_the_run(changed, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    changed.command("propose")
    assert "no one has confirmed" in changed.refused("run")


def test_named_functions_need_no_repository(offline_lab):
    write(offline_lab.folder, {"a.py": OLD + NEW.replace("parse", "better"), "test_a.py": TESTS})
    assert offline_lab.command("propose", "--old", "a.py:parse", "--new", "a.py:better", "--yes").code == 0
    assert [arm.name for arm in make_plan(read_spec(offline_lab.folder / "leverlab.yaml")).arms] == ["parse", "better"]


def test_a_command_in_any_language(offline_lab):
    commit(offline_lab.folder, {"up.sh": "cat"})
    write(offline_lab.folder, {"up.sh": "tr a-z A-Z", "cases.json": '[{"input": "a", "expected": "A"}]'})
    assert offline_lab.command("propose", "--run", "sh up.sh", "--cases", "cases.json", "--yes").code == 0
    assert labels(offline_lab) == {"a": "A"}


def test_a_models_answers_stay_unconfirmed(changed, home, server):  # noqa: F811
    CLAUDE.log_in(home, server.url)
    server.script = CLAUDE.answer({"cases": [{"args": '["-5"]', "expected": "-5", "why": "sign", "adversarial": True}]})
    done = changed.command(
        "propose",
        "--old",
        "HEAD:amounts.py:parse",
        "--new",
        "amounts.py:parse",
        "--yes",
        "--agent",
        json.dumps(CLAUDE.block),
    )
    assert '"-5" → ? (model-drafted, unconfirmed: suggests -5' in done.out, done.err
    assert "-5" not in labels(changed)
