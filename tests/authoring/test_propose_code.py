"""What `propose` drafts from running a project's tests."""

import ast
import collections
import datetime
import decimal
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.authoring.existing import read_spec
from pipelines.authoring.proposing.declarations import blocks, mentions
from pipelines.authoring.proposing.functions import definitions, pairs_in
from pipelines.graders.frameworks.hooks.python.leverlab_hooks.spelling import Speller
from pipelines.trials.code.call_function import maker_of
from tests.lab import commit, write

SHOP = """
RATE = 1
class Basket:
    def __init__(self, prices):
        self.prices = list(prices)
    def total(self, less=0):
        return RATE * (sum(self.prices) - less)
def label(prices):
    return str(Basket(prices).total())
"""
FLOORED = SHOP.replace("sum(self.prices) - less", "max(0, sum(self.prices) - less)")
TESTS = """
import unittest
import shop
class Totals(unittest.TestCase):
    def test_sums(self):
        for count in (2, 3):
            self.assertEqual(shop.Basket(range(count + 1)).total(), count * (count + 1) // 2)
    def test_does_not_look(self):
        shop.Basket([1]).total(less=7)
    def test_other_rate(self):
        shop.RATE = 2
        self.addCleanup(setattr, shop, "RATE", 1)
        self.assertEqual(shop.Basket([4]).total(), 8)
    def test_elsewhere(self):
        self.assertEqual(shop.RATE, 1)
"""


def proposed(lab, files, message="Change"):
    commit(lab.folder, {"shop.py": SHOP, "test_shop.py": TESTS})
    commit(lab.folder, files, message)
    done = lab.command("propose", "--yes")
    assert done.code == 0, done.err
    return read_spec(lab.folder / "leverlab.yaml").spec, done.out


@pytest.mark.slow
def test_a_methods_calls_are_labelled_only_where_a_test_vouches(offline_lab):
    new = "    def test_floor(self):\n        self.assertFalse(shop.Basket([1]).total(5))\n"
    spec, out = proposed(offline_lab, {"shop.py": FLOORED, "test_shop.py": TESTS + new})
    assert spec.lever.candidates[0].endswith("shop.py:Basket.total")
    assert {case.arguments: (case.expected, "came with the change" in case.why) for case in spec.task.cases} == {
        "Basket([1]), less=5": (0, True),
        "Basket(range(0, 3))": (3, False),
        "Basket(range(0, 4))": (6, False),
    }
    assert "Basket([1]), less=7 → ?" in out


@pytest.mark.slow
def test_old_tests_that_a_new_one_drags_down_are_one_case(offline_lab):
    code = SHOP.replace("        return RATE", "        assert less < 9\n        return RATE")
    new = """class Aborts(unittest.TestCase):
    def test_too_much(self):
        shop.RATE = 5
        self.assertRaises(AssertionError, shop.Basket([]).total, 9)
        shop.RATE = 1
"""
    old = "import unittest, shop\nclass Rates(unittest.TestCase):\n"
    old += "".join(f"    def test_{n}(self): assert shop.RATE == 1\n" for n in range(8))
    commit(offline_lab.folder, {"test_basket.py": old})
    spec, _ = proposed(offline_lab, {"shop.py": code, "test_basket.py": old + new})
    failing = [case.tests for case in spec.task.cases if "fails" in case.why]
    assert len(failing) == 2 and sum(map(len, failing)) >= 9


@pytest.mark.slow
def test_what_answers_cannot_show_falls_to_the_tests_that_run_the_change(lab):
    code = SHOP.replace("        return RATE", "        assert less < 9\n        return RATE")
    new = "    def test_too_much(self):\n        self.assertRaises(AssertionError, shop.Basket([]).total, 9)\n"
    more = "import unittest\nfrom shop import NEW\nclass More(unittest.TestCase):\n"
    more += "".join(f"    def test_{n}(self): assert NEW\n" for n in range(12))
    spec, _ = proposed(lab, {"shop.py": code + "NEW = 1\n", "test_shop.py": TESTS + new, "test_more.py": more})
    tests = [[name.rpartition("::test_")[2] for name in case.tests] for case in spec.task.cases]
    assert sorted(map(len, tests)) == [1, 1, 1, 1, 12] and ["elsewhere"] not in tests
    assert ["came with the change" in case.why for case in spec.task.cases] == [True, True, False, False, False]
    (comparison,) = lab.run("k=1")["comparisons"]
    passed = comparison["metrics"]["passed"]
    assert (passed["baseline"], passed["candidate"], comparison["verdict"]) == (pytest.approx(0.6), 1, "inconclusive")


@pytest.mark.slow
@pytest.mark.parametrize(("total", "is_right"), [("sum(self.prices, -less)", True), ("len(self.prices) - less", False)])
def test_a_speed_up_is_timed_against_the_answers_that_tests_pass_with(offline_lab, total, is_right):
    code = SHOP.replace("sum(self.prices) - less", total)
    spec, out = proposed(offline_lab, {"shop.py": code}, "Make totals faster")
    if is_right:
        assert spec.primary == "seconds" and {case.expected for case in spec.task.cases} == {3, 6, -6}
    else:
        assert spec.lever.kind == "ref" and "A test fails with the change" in out
        assert "fails in the candidate" in spec.task.cases[0].why


@pytest.mark.slow
def test_a_change_that_no_test_runs_is_refused(offline_lab):
    commit(offline_lab.folder, {"shop.py": SHOP, "test_shop.py": TESTS})
    write(offline_lab.folder, {"shop.py": SHOP + "def unused(): return 1\n"})
    assert "no test that passes runs the changed code" in offline_lab.refused("propose", "--yes")


@pytest.mark.parametrize(
    ("new", "found"),
    [
        (FLOORED, [("Basket.total", "Basket.total")]),
        (SHOP.replace("RATE = 1", "RATE = 2"), [("Basket.total", "Basket.total")]),
        (SHOP + "def label_width(prices): return 1", []),
        (SHOP + "def label_v2(prices): return 1", [("label", "label_v2")]),
        (SHOP.replace("def label(prices):", 'def label(prices: list) -> str:\n    """Text."""'), []),
    ],
)
def test_a_function_that_the_change_leaves_alone_is_never_an_arm(new, found):
    assert [(pair.old, pair.new) for pair in pairs_in("shop.py", definitions(SHOP), definitions(new))] == found


def written(value, other=None):
    return Speller({}).call(sys._getframe(), "written")


ATOMS = st.one_of(st.none(), st.integers(), st.floats(allow_nan=False), st.text(max_size=5), st.binary(max_size=3))
OBJECTS = st.sampled_from(
    [datetime.date(2020, 1, 2), decimal.Decimal("1.5"), collections.Counter("aab"), {1}, set(), len]
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.recursive(
        ATOMS | OBJECTS, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(ATOMS, inner), max_leaves=5
    )
)
def test_arguments_read_back_as_they_were(value):
    args, kwargs = maker_of(written(value), ast)()
    assert (args, kwargs) == ((value,), {}) and type(args[0]) is type(value)


def test_writing_an_iterator_does_not_consume_it():
    numbers = iter([1, 2])
    assert written(1, numbers) == "1, other=iter([1, 2])" and list(numbers) == [1, 2]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("export function joinURL(a) {\n  const b = 1\n}\nconst SLASH = /x/", ["joinURL", "SLASH"]),
        ("func (s *set) Add(v string) {\n}\nfunc Parse() {}", ["Add", "Parse"]),
        ("impl A {\n    pub(crate) async fn read() {}\n}", ["read"]),
    ],
)
def test_declarations_are_found_in_other_languages(text, names):
    assert [block.name for block in blocks(text)] == names


def test_a_name_is_found_in_a_tests_name_but_not_inside_another_word():
    assert all(mentions(text, {"_join_url"}) for text in ("TestJoinURL", "test_join_url", "JoinUrlTests"))
    assert not mentions("rejoin_url join_urls", {"join_url"})
