"""How a user of each CLI is logged in and set up, and how its model calls its tools."""

import json
import os
from pathlib import Path

import pytest
import yaml

from conf.schema import AgentSpec
from pipelines.agents import make_agent
from pipelines.agents.additions import Added

ROOT = Path(__file__).parents[2]
INSTALLED = Path(os.environ.get("LEVERLAB_TEST_CLIS", ROOT / ".agent-clis")) / "node_modules/.bin"
IN_CI = os.environ.get("CI") == "true"
LOGIN = "dummy-login-0123456789"


def put(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content if isinstance(content, str) else json.dumps(content))
    return file


def put_program(file, text):
    put(file, text).chmod(0o755)
    return str(file)


def put_skill(folder, description, body="Follow notes.md."):
    put(folder / "SKILL.md", f"---\nname: {folder.name}\ndescription: {description}\n---\n{body}\n")
    return folder


class Cli:
    def __repr__(self):
        return self.kind

    @property
    def block(self):
        """Its agent block in a spec."""
        if not (program := INSTALLED / self.kind).exists():
            (pytest.fail if IN_CI else pytest.skip)(f"{self.kind} is not installed: run .ci/install-agent-clis")
        return {"kind": self.kind, "bin": str(program), "model": self.model}

    def agent(self, **keys):
        defaults = yaml.safe_load((ROOT / f"conf/agent/{self.kind}.yaml").read_text())
        return make_agent(AgentSpec(**defaults | self.block | keys))


class Claude(Cli):
    kind, model, version = "claude", "claude-sonnet-4-5", "2.1.358"
    overflow = "prompt is too long: 250000 tokens > 200000 maximum"

    def log_in(self, home, url, expires=4e12):
        login = {"accessToken": LOGIN, "refreshToken": f"refresh-{LOGIN}", "expiresAt": int(expires)}
        login |= {"scopes": ["user:inference", "user:profile"], "subscriptionType": "max"}
        put(home / ".claude/.credentials.json", {"claudeAiOauth": login})
        hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "echo PERSONAL hook"}]}]}
        put(home / ".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": url}, "hooks": hooks})
        return home / ".claude/.credentials.json"

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def read(self, path):
        return {"tool": "Read", "input": {"file_path": str(path)}}

    def write(self, path):
        return {"tool": "Write", "input": {"file_path": str(path), "content": "written"}}

    def activate(self, folder):
        return {"tool": "Skill", "input": {"skill": folder.name}}

    def search(self, pattern):
        return {"tool": "Grep", "input": {"pattern": pattern}}

    def edit(self, path):
        return {"tool": "Edit", "input": {"file_path": str(path), "old_string": "written", "new_string": "edited"}}

    def delegate(self, prompt):
        return {"tool": "Agent", "input": {"description": "a part", "prompt": prompt}}

    def use_server(self, server, tool):
        return {"tool": f"mcp__{server}__{tool}", "input": {}}

    def answer(self, value):
        return [{"tool": "StructuredOutput", "input": value}, {"text": ""}]


class Codex(Cli):
    kind, model, version = "codex", "gpt-6.3-astra", "0.177.4"
    overflow = "Your input exceeds the context window of this model."

    def log_in(self, home, url):
        provider = f'name="scripted", base_url="{url}/v1", requires_openai_auth=true, stream_max_retries=0'
        settings = f'model_provider = "scripted"\nmodel_providers.scripted = {{{provider}, request_max_retries=0}}\n'
        put(home / ".codex/config.toml", f'{settings}developer_instructions = "PERSONAL setting"\n')
        return put(home / ".codex/auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": LOGIN})

    def shell(self, command):
        return {"tool": "exec_command", "input": {"cmd": command, "yield_time_ms": 30000}}

    def read(self, path):
        return self.shell(f"cat '{path}'")

    def write(self, path):
        return {"tool": "apply_patch", "input": f"*** Begin Patch\n*** Add File: {path}\n+written\n*** End Patch"}

    def activate(self, folder):
        return self.read(folder / "SKILL.md")

    def edit(self, path):
        patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-written\n+edited\n*** End Patch"
        return {"tool": "apply_patch", "input": patch}

    def delegate(self, prompt):
        arguments = {"message": prompt, "task_name": "part", "fork_turns": "none"}
        return {"tool": "spawn_agent", "namespace": "collaboration", "input": arguments}

    def use_server(self, server, tool):
        return {"tool": tool, "namespace": f"mcp__{server}", "input": {}}

    def answer(self, value):
        return [{"text": json.dumps(value)}]


class Gemini(Cli):
    kind, model, version = "gemini", "gemini-2.5-pro", "0.72.0"
    overflow = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."

    def log_in(self, home, url):
        put(home / ".gemini/settings.json", '// mine\n{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
        return put(home / ".gemini/.env", f"GEMINI_API_KEY={LOGIN}\nGOOGLE_GEMINI_BASE_URL={url}\n")

    def shell(self, command):
        return {"tool": "run_shell_command", "input": {"command": command}}

    def read(self, path):
        return {"tool": "read_file", "input": {"file_path": str(path)}}

    def write(self, path):
        return {"tool": "write_file", "input": {"file_path": str(path), "content": "written"}}

    def activate(self, folder):
        return {"tool": "activate_skill", "input": {"name": folder.name}}

    def search(self, pattern):
        return {"tool": "grep_search", "input": {"pattern": pattern}}

    def edit(self, path):
        change = {"instruction": "edit it", "old_string": "written", "new_string": "edited"}
        return {"tool": "replace", "input": {"file_path": str(path), **change}}

    def delegate(self, prompt):
        return {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": prompt}}

    def use_server(self, server, tool):
        return {"tool": f"mcp_{server}_{tool}", "input": {}}

    def answer(self, value):
        return [{"text": f"```json\n{json.dumps(value)}\n```"}]


class OpenCode(Cli):
    kind, model, version = "opencode", "anthropic/claude-sonnet-4-5", "1.19.5"
    overflow = Claude.overflow
    answer = Codex.answer

    def log_in(self, home, url):
        provider = {"anthropic": {"options": {"baseURL": f"{url}/v1"}}}
        settings = {"provider": provider, "agent": {"build": {"prompt": "PERSONAL setting"}}}
        put(home / ".config/opencode/opencode.jsonc", f"// mine\n{json.dumps(settings)}")
        return put(home / ".local/share/opencode/auth.json", {"anthropic": {"type": "api", "key": LOGIN}})

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "run it"}}

    def read(self, path):
        return {"tool": "read", "input": {"filePath": str(path)}}

    def write(self, path):
        return {"tool": "write", "input": {"filePath": str(path), "content": "written"}}

    def activate(self, folder):
        return {"tool": "skill", "input": {"name": folder.name}}

    def search(self, pattern):
        return {"tool": "grep", "input": {"pattern": pattern}}

    def edit(self, path):
        return {"tool": "edit", "input": {"filePath": str(path), "oldString": "written", "newString": "edited"}}

    def delegate(self, prompt):
        return {"tool": "task", "input": {"description": "a part", "prompt": prompt, "subagent_type": "general"}}

    def use_server(self, server, tool):
        return {"tool": f"{server}_{tool}", "input": {}}


CLIS = CLAUDE, CODEX, GEMINI, OPENCODE = Claude(), Codex(), Gemini(), OpenCode()
every_cli = pytest.mark.parametrize("cli", CLIS, ids=repr)


def personalise(home):
    """Global skills and instructions in every place that one of the CLIs looks."""
    for folder in (".claude", ".codex", ".gemini", ".agents", ".config/opencode"):
        put_skill(home / folder / "skills" / f"mine-{len(folder)}", "PERSONAL skill")
        for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
            put(home / folder / name, "PERSONAL instructions")


def with_skill(agent, attempt, folder):
    return agent.equip(attempt, [Added(kind="skill", name=folder.name, copy=folder)])


def run_with_skill(cli, attempt, folder):
    agent = cli.agent()
    return agent.run(with_skill(agent, attempt, folder))
