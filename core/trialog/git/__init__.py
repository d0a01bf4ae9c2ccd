"""Commits, refs and private checkouts. Nothing here knows of the log."""

POINTER = "trialog-project"  # in a private worktree's .git: the path of the user's checkout
