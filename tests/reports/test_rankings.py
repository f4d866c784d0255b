"""Each medium opens with the ranking, and follows the goal."""

import pytest

from reports import wording
from reports.markdown import summary
from reports.terminal import print_result
from scorers.result import Price
from tests.reports.samples import agent_trials, field, result_of


@pytest.mark.parametrize(
    ("a", "b", "headline"),
    [
        (4, 10, "b is best on pass rate"),
        (9, 10, "b and a cannot be told apart as the best on pass rate"),
        (1, 2, "No arm is shown to be best on pass rate"),
    ],
)
def test_the_terminal_and_markdown_open_with_it(a, b, headline, capsys):
    result, _ = field(off=1, a=a, b=b)
    print_result(result)
    for text in (capsys.readouterr().out, summary(result)):
        assert text.index(headline) < text.index("Cost per pass") < text.index("b passed") < text.index("a passed")


def test_an_unfinished_or_confounded_ranking_names_no_best():
    result, _ = field(off=1, a=4, b=10)
    result.complete = False
    assert "b leads on pass rate, but the run is incomplete" in summary(result)
    result.ranking.suggestive = True
    assert "b looks best on pass rate, but the comparison is confounded" in summary(result)


def test_a_suggested_run_has_its_price():
    result, _ = field(off=4, a=5)
    result.commands["settle"], result.prices["settle"] = "leverlab run k=9", Price(trials=72, usd=18, at_most=True)
    assert "leverlab run k=9\n```\n\nThat is at most 72 trials, for about \\$18.00." in summary(result)


def test_a_very_large_change_is_a_factor():
    trials = agent_trials({"old": {"a": 10}}, seconds=0.76) + agent_trials({"new": {"a": 10}}, seconds=0.001)
    result = result_of(trials, primary="seconds")
    assert "760× faster" in wording.headline(result, result.comparisons[0]) and "−100%" not in summary(result)
