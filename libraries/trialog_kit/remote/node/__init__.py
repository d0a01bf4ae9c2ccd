"""Runs on machines without Trialog, so it needs only the standard library of Python 3.8."""
