"""Processes: detached jobs for runs, tethered ones for agents."""
