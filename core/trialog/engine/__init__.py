"""The scheduler: a pure planner, and the one way to take a turn, make a run and decide."""
