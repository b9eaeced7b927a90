"""`get_mcp_tools()`, by which a @CrewBase class gives an agent the tools of its `mcp_server_params`."""

from typing import Any

from crewrt.errors import DefinitionError, ToolError
from crewrt.tools import BaseTool


class ServerTools(BaseTool):
    """Holds a server's place among an agent's tools, since a server is connected to only for the length of a task."""

    name: str = "mcp_server"
    description: str = "The tools of an MCP server."
    server: Any = None

    def _run(self) -> str:
        raise ToolError("get_mcp_tools() works only for the agents of a @crew method. Use Agent(mcps=[...]).")


def get_mcp_tools(self: Any, *names: str) -> list[BaseTool]:
    """The tools of the class's `mcp_server_params`, or just those named, for `Agent(tools=...)`."""
    from crewrt.tools import create_static_tool_filter
    from crewrt.tools.mcp import as_server

    given = getattr(self, "mcp_server_params", None) or []
    changes: dict[str, Any] = {"tool_filter": create_static_tool_filter(names)} if names else {}
    if timeout := getattr(self, "mcp_connect_timeout", None):
        changes["connect_timeout"] = timeout
    servers = given if isinstance(given, list | tuple) else [given]
    return [ServerTools(server=as_server(server).model_copy(update=changes)) for server in servers]


def attach_servers(crew: Any) -> None:
    """Move the servers from each agent's `tools` to its `mcps`."""
    for task in crew.tasks:
        if any(isinstance(tool, ServerTools) for tool in task.tools):
            raise DefinitionError(f"Task {task.label} has get_mcp_tools() in its tools. Give them to its agent.")
    for agent in filter(None, (*crew.agents, *(task.agent for task in crew.tasks), crew.manager_agent)):
        if servers := [tool.server for tool in agent.tools if isinstance(tool, ServerTools)]:
            agent.tools = [tool for tool in agent.tools if not isinstance(tool, ServerTools)]
            agent.mcps = [*agent.mcps, *servers]
