"""The rules for tool calls and commands.

They run in a new process for every tool call, so they import nothing of Trialog's. They catch an
agent's mistakes; a program can always do what its command line does not show.
"""
