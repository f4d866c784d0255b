"""Further cases from a model. Its answers are suggestions until a person confirms them."""

import json
from pathlib import Path

import msgspec
import yaml

from conf.schema import UNCONFIRMED
from pipelines.agents import Agent, Attempt, make_agent
from pipelines.authoring.messages import tell
from pipelines.authoring.proposing.drafts import Draft, drafted, spelt
from pipelines.errors import HarnessError, InputError
from pipelines.files import empty_folder
from pipelines.processes import Supervisor, redacted
from pipelines.spec import agent_block
from pipelines.workspaces.slots import temporary_root

PROMPT = Path(__file__).with_name("model_prompt.txt")
TIMEOUT, MAX_CODE_CHARACTERS = 300, 30_000


class Suggestion(msgspec.Struct, forbid_unknown_fields=True):
    args: str
    expected: str
    why: str
    adversarial: bool


class Suggestions(msgspec.Struct, forbid_unknown_fields=True):
    cases: list[Suggestion]


def drafting_agent(given: str) -> Agent:
    try:
        agent = make_agent(agent_block(yaml.safe_load(given), "--agent"))
    except yaml.YAMLError:
        raise InputError("--agent is not YAML. Write a kind, or a block such as '{kind: claude}'.") from None
    agent.check(max_turns=None, needs_cost=False)
    return agent


def read_reply(reply: str) -> list[Draft]:
    drafts = []
    for one in msgspec.json.decode(reply[reply.find("{") : reply.rfind("}") + 1], type=Suggestions).cases:
        try:
            args, answer = msgspec.json.decode(one.args, type=list), json.loads(one.expected)
        except (ValueError, msgspec.DecodeError):
            continue
        for draft in drafted(args, {}, UNCONFIRMED, f"model-drafted, unconfirmed: suggests {spelt(answer)}; {one.why}"):
            draft.suggested, draft.adversarial = answer, one.adversarial
            drafts.append(draft)
    return drafts


def model_drafts(agent: Agent, code: str, known: list[Draft]) -> list[Draft]:
    """None if the model fails: the other drafts are still worth having."""
    lines = "\n".join(map(str, known))[:MAX_CODE_CHARACTERS]
    prompt = PROMPT.read_text(encoding="utf-8").format(code=code[:MAX_CODE_CHARACTERS], known=lines)
    schemas = msgspec.json.schema_components([Suggestions])[1]
    schemas["Suggestions"]["properties"]["cases"]["items"] = schemas["Suggestion"]
    with temporary_root() as root, Supervisor() as supervisor:
        workspace, scratch, logs = (empty_folder(root / name) for name in ("workspace", "scratch", "logs"))
        try:
            run = agent.ask(Attempt(prompt, workspace, scratch, logs, supervisor, TIMEOUT), schemas["Suggestions"])
            if run.status == "completed":
                return read_reply(redacted(run.reply, agent.secrets()))
            problem = run.detail or run.status
        except (HarnessError, msgspec.DecodeError) as error:
            problem = str(error)
    tell(f"The model drafted no cases: {redacted(problem, agent.secrets())}")
    return []
