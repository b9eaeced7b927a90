"""What agents can call: your functions and classes, other libraries' tools, MCP servers and a few built-in tools."""

from crewrt.tools.adapting import as_tool
from crewrt.tools.base import BaseTool
from crewrt.tools.context import idempotency_key
from crewrt.tools.function import tool

__all__ = ["BaseTool", "as_tool", "idempotency_key", "tool"]
