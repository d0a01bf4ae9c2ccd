"""Detached jobs on this machine, and the wrapper that supervises a command anywhere."""
