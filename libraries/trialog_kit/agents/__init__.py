"""What harnesses share: running an agent's program and reading its output."""
