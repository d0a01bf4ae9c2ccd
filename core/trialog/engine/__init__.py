"""The loop: a pure planner, and the driver that acts on its steps."""
