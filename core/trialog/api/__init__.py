"""The application layer, shared by the command line, the dashboard, MCP and Python callers."""
