"""Reads configurations as people write them: trialog.toml, pasted blocks and `--set`."""
