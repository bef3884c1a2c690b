"""The MCP server: it offers tasks to agents that we do not launch, and judges what they submit."""
