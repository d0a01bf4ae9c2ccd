"""Helpers for testing plugins and studies against real git, SQLite and processes."""

from .repository import Repository, scripted_agent

__all__ = ["Repository", "scripted_agent"]
