"""Makes chosen paths read-only for a process and its descendants, and leaves the rest writable.

It needs the standard library of Python 3.8 and nothing else, since remote jobs use it too.
"""
