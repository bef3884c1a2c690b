"""The webhook receiver and the MCP server."""
