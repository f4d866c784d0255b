"""MCP servers against none, or against others."""

from conf.schema import AgentSpec
from pipelines.agents.additions import Addition
from pipelines.agents.servers import Server, servers_in
from pipelines.errors import InputError
from pipelines.levers.adding import AdditionLever
from pipelines.levers.scripts import with_scripts
from pipelines.plan import AgentCase
from pipelines.system.settings import read_settings
from scorers.design import Traits


class McpLever(AdditionLever):
    traits = Traits(noun="MCP server")
    hint = "a JSON file with mcpServers"

    def additions(self, key: str, given: str, agent: AgentSpec, cases: list[AgentCase]) -> list[Addition]:
        if not (servers := servers_in(read_settings(file := self.file(key, given)))):
            raise InputError(f"{key}: {file} has no MCP server. List one under mcpServers, with a command or a url.")
        copy, found = self.copy_of(file, is_settings=True), []
        for name, block in servers.items():
            server, addition = Server.of(name, block), Addition(kind="mcp", name=name, input=copy)
            found.append(with_scripts(self, addition, [*server.argv, server.cwd], file, cases))
        return found
