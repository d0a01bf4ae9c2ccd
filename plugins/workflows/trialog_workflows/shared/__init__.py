"""Helpers that the reviewing and exploring workflows share."""
