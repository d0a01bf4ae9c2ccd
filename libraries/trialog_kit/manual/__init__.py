"""Studies that are grown by hand: `Hand` and `Workspace`."""
