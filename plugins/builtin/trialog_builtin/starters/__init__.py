"""The standard starters: `baseline` explains a failed baseline, and `canary` tests verify."""
