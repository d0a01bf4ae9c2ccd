"""Takes bulky leftovers and temporary objects out of a git repository, for `gc` and `push`."""
