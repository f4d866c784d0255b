"""Recordings of the real CLIs against the scripted server, whose figures `model_server.py` gives."""

import json
import tracemalloc
from pathlib import Path

import msgspec
import pytest
from genai_prices import Usage, calc_price
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.agents.claude.account import ClaudeAccount
from pipelines.agents.codex.account import CodexAccount
from pipelines.agents.endings import provider_failure
from pipelines.agents.events import LONGEST_LINE, events
from pipelines.agents.gemini.account import GeminiAccount
from pipelines.agents.opencode.account import OpenCodeAccount
from pipelines.agents.pricing import Tokens, list_price
from pipelines.agents.skills import SkillWatch
from pipelines.system.supervisor import Finished

TRANSCRIPTS = Path(__file__).with_name("transcripts")
ACCOUNTS = {"claude": ClaudeAccount, "codex": CodexAccount, "gemini": GeminiAccount, "opencode": OpenCodeAccount}
# For each request: cache writes, output with reasoning, reasoning.
USAGE = {"claude": (50, 10, 0), "codex": (0, 10, 4), "gemini": (0, 14, 4), "opencode": (50, 10, 0)}

RETRY, HALT = ("error", True), ("error", False)
DONE, LIMIT, TIMEOUT = ("completed", True), ("limit", True), ("timeout", True)
# The ending, and for each CLI that has the recording, the requests whose usage it shows.
EXPECTED = {
    "success_edit": (DONE, {"claude": 4, "codex": 3, "gemini": 3, "opencode": 4}),
    "skill_activation": (DONE, dict.fromkeys(ACCOUNTS, 2)),
    "skill_activation_plugin": (DONE, {"claude": 3}),
    "judge": (DONE, dict.fromkeys(ACCOUNTS, 1)),
    "permission_denied": (DONE, {"claude": 4}),
    "max_steps": (DONE, {"opencode": 4}),
    "permission_rejected": (("crashed", True), {"opencode": 1}),
    "max_turns": (LIMIT, {"claude": 2, "gemini": 1}),
    "max_budget": (LIMIT, {"claude": 2}),
    "killed_sigint": (TIMEOUT, {"claude": 2, "codex": 0}),
    "killed_sigterm": (TIMEOUT, {"claude": 2, "codex": 0, "gemini": 0}),
    "connection_refused": (RETRY, dict.fromkeys(ACCOUNTS, 0)),
    "connection_refused_hangs": (RETRY, {"codex": 0}),
    "http_429": (RETRY, dict.fromkeys(ACCOUNTS, 0)),
    "http_500": (RETRY, dict.fromkeys(ACCOUNTS, 0)),
    "http_529": (RETRY, dict.fromkeys(ACCOUNTS, 0)),
    "http_500_midrun": (RETRY, {"claude": 2, "codex": 0, "gemini": 1}),
    "http_401": (HALT, dict.fromkeys(ACCOUNTS, 0)),
    "not_logged_in": (HALT, {"claude": 0}),
    "usage_limit": (HALT, {"claude": 0, "codex": 0}),
    "unknown_model": (HALT, dict.fromkeys(ACCOUNTS, 0)),
}
RECORDINGS = {(kind, name): (ending, n) for name, (ending, counts) in EXPECTED.items() for kind, n in counts.items()}


def replay(kind, name, stdout=None):
    recording = TRANSCRIPTS / kind / name
    stdout = stdout or recording.with_suffix(".jsonl")
    code = int(recording.with_suffix(".exit").read_text())
    account = ACCOUNTS[kind]([SkillWatch(label="", names=frozenset({"tdd"}), plugin="arm")])
    account.read(stdout)
    finished = Finished(code=code, seconds=1, timed_out="killed" in name or "hangs" in name)
    return account.result(finished, stdout, recording.with_suffix(".stderr"))


@pytest.mark.parametrize(
    "file", sorted(TRANSCRIPTS.glob("*/*.jsonl")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_each_recording_is_classified_and_counted(file):
    kind, name = file.parent.name, file.stem
    run = replay(kind, name)
    if (kind, name) == ("gemini", "empty_response"):  # its one request was tried twice
        assert (run.status, run.retry, run.input_tokens, run.output_tokens) == (*RETRY, 2200, 28)
        return
    ending, requests = RECORDINGS[kind, name]
    assert (run.status, run.retry) == ending
    assert (run.detail is None) == (ending == DONE)
    assert run.activated is name.startswith("skill_activation")
    assert bool(run.denied) is (name.startswith("permission") or name.endswith("plugin"))
    written, output, reasoning = USAGE[kind]
    if (kind, name) == ("claude", "killed_sigterm"):  # with no result, only the start of each response is known
        assert 0 < run.output_tokens < 40 * requests
        output = run.output_tokens / requests
    sent = sum(100 * (step + 1) + 1000 + written for step in range(requests))
    counted = [run.input_tokens, run.cached_tokens, run.output_tokens, run.reasoning_tokens]
    assert [count or 0 for count in counted] == [sent, 1000 * requests, output * requests, reasoning * requests]


def test_a_subscription_limit_says_when_it_resets():
    assert "2027-01-02 10:57 UTC" in replay("claude", "usage_limit").detail
    assert "10:59 AM" in replay("codex", "usage_limit").detail


@pytest.mark.parametrize(
    ("name", "code", "expected"),
    [
        ("claude_parallel_subagents_cut", None, {"input_tokens": 20_000}),
        (
            "claude_output_placeholder_cut",
            None,
            {"output_tokens": pytest.approx(2000, rel=0.3), "cost_estimated": True},
        ),
        ("claude_alias_before_first_response", None, {"model": None}),
        ("claude_alias_after_second_init", None, {"model": "claude-sonnet-4-5-20250929"}),
        ("claude_plan_limit_without_code", 1, {"status": "error", "retry": False}),
        ("claude_synthetic_turn", 1, {"turns": 1}),
        ("codex_out_of_credits", 1, {"status": "error", "retry": False}),
        ("opencode_empty_last_step", 0, {"status": "error", "retry": True, "cost_usd": 0.01}),
        ("opencode_empty_steps_until_timeout", None, {"status": "error", "retry": True}),
    ],
)
def test_streams_as_real_providers_cut_them(name, code, expected, tmp_path):
    """No exit status means that time ran out."""
    account, stdout = ACCOUNTS[name.partition("_")[0]](), TRANSCRIPTS.with_name("streams") / f"{name}.jsonl"
    account.model = "the alias that was asked for"
    account.read(stdout)
    run = account.result(Finished(code=code or 0, seconds=1, timed_out=code is None), stdout, tmp_path / "none")
    assert {key: getattr(run, key) for key in expected} == expected
    assert ("resets at 2027-01-15 08:00 UTC" in run.detail) is ("plan_limit" in name)


@pytest.mark.parametrize(
    ("message", "ending"),
    [
        ("Request too large for gpt-5 in organization o on tokens per min (TPM): Limit 30000, Requested 41000.", RETRY),
        ("Your workspace is out of credits. Add credits to continue.", HALT),
        ("You hit your spend cap set in your workspace.", HALT),
        ("To use Codex with your ChatGPT plan, upgrade to Plus.", HALT),
        ("Request too large: the input exceeds the context window.", LIMIT),
    ],
)
def test_a_providers_words_for_its_limits(message, ending):
    found = provider_failure(message, 0, "", "")
    assert (found.status, found.retry) == ending


def price(model="gemini-2.5-pro", **usage):
    return float(calc_price(Usage(**usage), model).total_price)


def test_cost_is_the_clis_own_else_estimated_else_unknown():
    costs = {kind: replay(kind, "success_edit") for kind in ACCOUNTS}
    assert {kind: (run.cost_usd, run.cost_estimated) for kind, run in costs.items()} == {
        "claude": (pytest.approx(0.0033), False),
        "opencode": (pytest.approx(0.00555), False),
        "gemini": (pytest.approx(price(input_tokens=3600, cache_read_tokens=3000, output_tokens=42)), True),
        "codex": (None, False),  # its events name no model
    }


def test_many_short_requests_are_not_priced_as_one_long_one():
    estimate = list_price("gpt-5.4", Tokens(input=1_000_000), requests=10)
    assert estimate == pytest.approx(10 * price("gpt-5.4", input_tokens=100_000))
    assert estimate < price("gpt-5.4", input_tokens=1_000_000)


@pytest.mark.parametrize("kind", ACCOUNTS)
def test_words_in_the_answer_do_not_decide(kind, tmp_path):
    alarming = "[API Error: status 401] You have hit your usage limit; prompt is too long"
    stdout = tmp_path / "stdout"
    stdout.write_text((TRANSCRIPTS / kind / "success_edit.jsonl").read_text().replace("Fixed add().", alarming))
    run = replay(kind, "success_edit", stdout)
    assert (run.status, run.reply) == ("completed", alarming)
    story = "".join(piece for piece in ACCOUNTS[kind]().narrate(stdout) if isinstance(piece, str))
    assert story.index("Fixing the sign.") < story.index("import calc") < story.index(f"[agent] {alarming}")


def test_huge_and_broken_output_costs_little_memory(tmp_path):
    stdout = tmp_path / "stdout"
    with stdout.open("wb") as file:
        file.write(b'{"type": "')
        file.seek(64 * LONGEST_LINE)
        file.write(b'"}\n\xff\xfe\n{"text": "\xff"}\n{"deep": ' + b"[" * 100_000 + b"\n")
        file.write((TRANSCRIPTS / "opencode/success_edit.jsonl").read_bytes())
    tracemalloc.start()
    run = replay("opencode", "success_edit", stdout)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (run.status, run.turns) == ("completed", 4)
    assert peak < 4 * LONGEST_LINE


ODD = [None, True, -1, 0, 1e400, 10**30, 0.5, "", "\ud800", "result", [], [None], {}, {"type": {}}]


def spoil(value, random):
    if random.random() < 0.08:
        return random.choice(ODD)
    if isinstance(value, dict):
        return {key: spoil(item, random) for key, item in value.items()}
    return [spoil(item, random) for item in value] if isinstance(value, list) else value


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(recording=st.sampled_from(sorted(RECORDINGS)), random=st.randoms(use_true_random=True))
def test_events_of_any_shape_give_a_run_that_can_be_stored(recording, random, tmp_path_factory):
    kind, name = recording
    stdout = tmp_path_factory.getbasetemp() / "spoiled.jsonl"
    recorded = events(TRANSCRIPTS / kind / f"{name}.jsonl")
    stdout.write_text("\n".join(json.dumps(spoil(event.value, random)) for event in recorded))
    run = replay(kind, name, stdout)
    assert msgspec.json.decode(msgspec.json.encode(run), type=type(run)) == run
    assert run.cost_usd is None or 0 <= run.cost_usd < float("inf")
    assert isinstance(msgspec.json.encode(list(ACCOUNTS[kind]().narrate(stdout))), bytes)
