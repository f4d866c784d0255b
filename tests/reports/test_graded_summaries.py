import pytest

from reports import markdown, tables, wording
from reports.html import graders
from reports.terminal import print_result, print_sweep
from tests.reports.graded import email_trials, graded_result, grader, judged, trigger_trials
from tests.reports.samples import HOSTILE, SEEN, result_of, sweep_of
from tests.reports.test_markdown import inline_texts


@pytest.fixture
def summaries(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")

    def both(result):
        print_result(result)
        return capsys.readouterr().out, " ".join(inline_texts(markdown.summary(result)))

    return both


def test_graders_have_a_table_of_their_own_in_which_a_break_is_no_fail(summaries):
    result = graded_result(email_trials())
    table = tables.grader_table(result, result.comparisons[0])
    assert [row[:4] for row in table.rows[:2]] == [
        ["Subject (optional)", "30%", "90%", "+60 pts"],
        ["one-ask", "30%", "89% (1 broke)", "+59 pts"],
    ]
    for text in summaries(result):
        assert text.count("Subject") == 1 and "89% (1 broke)" in text
        assert "test" not in text.lower()


def test_a_long_list_of_graders_is_cut_and_their_names_stay_text(summaries):
    names = [HOSTILE, *(f"rule-{number}" for number in range(14))]
    result = graded_result(email_trials(k=1))
    result.graders = [grader(name, "match", "") for name in names]
    for text in summaries(result):
        assert SEEN in text and "3 more in the report" in text and "rule-11" not in text


@pytest.mark.parametrize(
    ("primary", "expected"),
    [
        ("Subject", "brief met Subject in 90% of trials against 30% for baseline: a difference of +60 percentage"),
        ("score", "score averaged 89% for brief against 30% for baseline: a difference of +59 percentage points"),
        ("words", "words averaged 23.4 for brief against 34.8 for baseline: a difference of −11.4 ("),
    ],
)
def test_the_headline_fits_the_primary_metric(primary, expected):
    result = graded_result(email_trials(), primary=primary)
    headline = wording.headline(result, result.comparisons[0])
    assert expected in headline
    assert (", or " in headline) == (primary == "words")


def test_trigger_only_cases_have_no_pass_rate(summaries):
    result = result_of(trigger_trials(), primary="triggered")
    assert "trigger accuracy +70 pts" in markdown.ledger_rows(result)
    for text in summaries(result):
        assert "sharp triggered rightly in 90% of trials against 20% for vague" in text
        assert "pass" not in text.lower()


def test_a_deciding_judge_is_set_against_an_even_split(summaries):
    for text in summaries(judged(asked=4, alike=2)[0]):
        assert "brief won 75% of the blind judge’s pairs against baseline, where 50% is even" in text
        assert "It was not shown 2 pairs whose two submissions were the same." in text


@pytest.mark.parametrize("primary", ["judge", "cost_usd"])
def test_a_judge_that_was_never_asked_has_no_win_rate(summaries, primary):
    for text in summaries(judged(asked=0, alike=3, primary=primary)[0]):
        assert "No pair was judged" in text
        assert "50%" not in text and "brief won" not in text and "Judge's win rate" not in text


def test_a_regrading_says_so_before_any_figure(summaries, capsys):
    result = graded_result(email_trials(), regraded_from="first-run")
    for text in summaries(result):
        assert text.index("experiment first-run, scored again after the fact") < text.index("On these")
    print_sweep(sweep_of([result]))
    assert "experiment first-run" in capsys.readouterr().out
    assert "(regraded)" in markdown.ledger_rows(result)


def test_when_reasons_overflow_the_page_those_of_failures_stay(monkeypatch):
    trials = email_trials()
    for trial in trials:
        trial.reasons = {"one-ask": f"{trial.key} " + "because " * 100}
    result = graded_result(trials)
    monkeypatch.setattr(graders, "_ROOM_FOR_REASONS", 5000)
    grades, reasons = graders.grades(result, trials)
    kept = [reasons[each[1][3]].startswith(str(trial.key)) for trial, each in zip(trials, grades, strict=True)]
    assert all(is_kept for is_kept, trial in zip(kept, trials, strict=True) if not trial.passed)
    assert not all(kept)
    assert sum(map(len, reasons)) < 5200
