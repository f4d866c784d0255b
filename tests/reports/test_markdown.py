from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from reports import formats, markdown
from scorers.metrics import Metric
from tests.reports.samples import HOSTILE, PASSES_IN_TEN, agent_trials, judged_across_clis, result_of, sweep_of

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~#+-=!&;:.$@1a \n", "    ", "&lt;", "1. ", "---", "http://a.b"]


def inline_texts(document):
    """What a reader sees of each paragraph or cell, which must hold nothing but plain and bold text."""
    tokens = PARSER.parse(document)
    assert "html_block" not in {token.type for token in tokens}
    runs = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for run in runs for child in run} <= {"text", "strong_open", "strong_close"}
    return ["".join(child.content for child in run).replace("\u2060", "") for run in runs]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join).filter(str.strip))
@example(HOSTILE)
def test_any_text_stays_itself_in_a_paragraph_a_list_and_a_cell(text):
    escaped, seen = markdown.escape(text), formats.one_line(text)
    assert inline_texts(f"{escaped}\n\n- {escaped}\n\n| {escaped} | b |\n| - | - |") == [seen, seen, seen, "b"]


def test_ordinary_text_is_left_readable_and_no_one_is_mentioned():
    for text in ("parse_date (v2.1) is 5% faster", "+28 pts", "2026-03-01"):
        assert markdown.escape(text) == text
    assert "@team" not in markdown.escape("ask @team") and "#12" not in markdown.escape("see #12")


def test_the_summary_has_the_verdict_and_a_command_that_can_be_copied():
    command = "leverlab run name='```a|b'"
    document = markdown.summary(result_of(agent_trials(), simulated=True, commands={"repeat": command}))
    texts = inline_texts(document)
    assert texts[1].startswith("Simulated.")
    assert "KEEP (better): careful did better than baseline" in texts
    assert "+40 pts" in texts
    assert any(text.startswith("Per protocol") and "secondary and biased" in text for text in texts)
    assert [token.content for token in PARSER.parse(document) if token.type == "fence"] == [command + "\n"]


def test_hostile_names_stay_text_in_every_document():
    result = result_of(agent_trials({"a": {"x": 1}, HOSTILE: {"x": 9}}), name=HOSTILE, hypothesis=HOSTILE)
    ledger = markdown.LEDGER_HEADER.split("\n\n")[-1] + markdown.ledger_rows(result)
    for document in (markdown.summary(result), markdown.sweep_summary(sweep_of([result], [HOSTILE])), ledger):
        assert any(formats.one_line(HOSTILE) in text for text in inline_texts(document))


def test_the_ledger_gets_one_row_for_an_experiment_with_its_flags():
    several = result_of(agent_trials(PASSES_IN_TEN | {"hasty": {"dates": 0, "slugs": 0, "money": 0}}), simulated=True)
    rows = [markdown.ledger_rows(result) for result in (several, judged_across_clis()[0])]
    assert [row.count("\n") for row in rows] == [1, 1]
    assert several.id in rows[0]
    cells = inline_texts(markdown.LEDGER_HEADER.split("\n\n")[-1] + "".join(rows))
    assert cells[14:16] == ["better; worse (simulated)", "KEEP; REVERT"]
    assert cells[22:] == ["suggestive (confounded)", "REVIEW"]


def test_a_metric_that_is_not_built_in_is_analysed_and_worded_from_its_definition():
    coverage = Metric("coverage", "amount", "higher", "coverage", "Line coverage")
    trials = [
        replace(one, grades={"coverage": one.trial + (80 if one.arm == "careful" else 60)}) for one in agent_trials()
    ]
    result = result_of(trials, primary="coverage", further_metrics=[coverage])
    assert (result.comparisons[0].verdict, result.comparisons[0].primary_effect.effect) == ("better", 20)
    assert "line coverage averaged 85.5 for careful against 65.5 for baseline" in markdown.summary(result)
