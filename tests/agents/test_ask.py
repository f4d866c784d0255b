import shutil

from pipelines.agents.asking import objects_in
from tests.agents.clis import CODEX, every_cli

# Codex always lists these. With its script host off, `exec` runs nothing.
CODEX_REMNANTS = {"exec", "wait", "request_user_input_async", "send_message_to_user_async"}
SCHEMA = {
    "type": "object",
    "properties": {"winner": {"enum": ["A", "B", "tie"]}},
    "required": ["winner"],
    "additionalProperties": False,
}


@every_cli
def test_it_answers_as_json_and_cannot_act(cli, home, server, new_attempt):
    cli.log_in(home, server.url)
    attempt = new_attempt()
    shutil.rmtree(attempt.workspace / ".git")
    server.script = [cli.shell("touch acted"), cli.write(attempt.workspace / "acted"), *cli.answer({"winner": "B"})]
    run = cli.agent().ask(attempt, SCHEMA)
    assert (run.status, next(objects_in(run.reply))) == ("completed", {"winner": "B"})
    assert run.cost_usd > 0
    assert not list(attempt.workspace.iterdir())
    first = server.requests[0]
    assert "winner" in first.text
    assert "PERSONAL" not in first.text
    assert set(first.tools) <= (CODEX_REMNANTS if cli is CODEX else {"StructuredOutput"})
