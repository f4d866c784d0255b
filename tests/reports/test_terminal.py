import pytest

from reports.terminal import Progress, print_result, print_sweep
from tests.reports.samples import HOSTILE, agent_trials, judged_across_clis, result_of, sweep_of

LONG_COMMAND = "leverlab run " + " ".join(f"key{n}='two  spaces'" for n in range(20))


@pytest.fixture(autouse=True)
def narrow_pipe(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)


def test_the_summary_says_what_a_reader_needs(capsys):
    path = "/a folder" * 20 + "/report.html"
    print_result(result_of(agent_trials(), simulated=True, report=path, commands={"settle": LONG_COMMAND}))
    out, err = capsys.readouterr()
    for part in ("SIMULATED", "passed 87% of trials", "KEEP", "fired in 90%", "secondary and biased"):
        assert part in out
    assert f"To settle it: {LONG_COMMAND}\n" in out
    assert out.endswith(f"Report: {path}\n")
    assert err == ""


def test_an_incomplete_run_says_why_and_how_to_finish_on_the_chosen_stream(capsys):
    result = result_of([], arms=["a", "b"], stopped="The login expired", commands={"resume": LONG_COMMAND})
    print_result(result, stderr=True)
    out, err = capsys.readouterr()
    assert "INCOMPLETE: The login expired." in err
    assert LONG_COMMAND in err
    assert out == ""


def test_a_confounded_summary_leads_with_the_judge(capsys):
    print_result(judged_across_clis()[0])
    out = capsys.readouterr().out
    assert out.index("CONFOUNDED") < out.index("Blind judge: careful won 83%") < out.index("On these 3 cases")
    assert out.count("Blind judge") == 1


def test_markup_and_control_characters_stay_text(capsys):
    result = result_of(agent_trials({"a": {"x": 1}, HOSTILE: {"x": 9}}), name=HOSTILE, cautions=[HOSTILE])
    print_result(result)
    print_sweep(sweep_of([result], [HOSTILE]))
    with Progress(1, HOSTILE) as progress:
        progress.note(HOSTILE)
    for text in capsys.readouterr():
        assert HOSTILE.replace("\x1b", "\\x1b") in text
        assert "\x1b" not in text


def test_a_sweep_flags_what_cannot_be_compared(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    print_sweep(sweep_of([result_of(agent_trials()), judged_across_clis()[0]], ["They ran on different CLIs"]))
    out = capsys.readouterr().out
    assert "CONFOUNDED: They ran on different CLIs." in out
    rows = {line.split()[0]: line for line in out.splitlines() if "lever=" in line}
    assert "KEEP" in rows["lever=skill"]
    assert "suggestive, confounded" in rows["lever=cli"]


def test_progress_without_a_terminal_is_a_few_plain_lines(capsys):
    with Progress(1000, "demo") as progress:
        for done in range(1, 601):
            progress.update(done, spent_usd=done / 100, total=800)
    out, err = capsys.readouterr()
    lines = err.splitlines()
    assert out == ""
    assert len(lines) == 4
    assert lines[-1].startswith("demo: 600/800 trials · $6.00 spent · about ")


def test_progress_on_a_terminal_is_a_bar_that_leaves_stdout_alone(capsys, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    with Progress(4, "[red]demo") as progress:
        progress.update(3, 0.5)
        progress.note("retrying")
        print("{}")
    out, err = capsys.readouterr()
    assert out == "{}\n"
    for part in ("[red]demo", "━", "3/4 trials · $0.50 spent", "retrying"):
        assert part in err
