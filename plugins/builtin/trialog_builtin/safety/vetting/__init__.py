"""The rules for tool calls and commands.

They run in a new process for every tool call, so they use the standard library alone. They catch
an agent's mistakes; a program can always do what its command line does not show.
"""
