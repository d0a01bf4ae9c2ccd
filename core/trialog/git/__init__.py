"""Commits, refs and private checkouts. Nothing here knows of the log."""
