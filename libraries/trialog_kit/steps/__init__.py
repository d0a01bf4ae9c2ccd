"""Workflows: plain functions made of recorded steps."""
