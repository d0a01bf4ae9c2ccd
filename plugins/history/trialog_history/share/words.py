"""Helpers for the sharing commands: opening the project, and wording their output."""

import re

import typer

import trialog
from trialog.kit import plain


def users_project(act: str) -> trialog.Project:
    project = trialog.Project()
    project.require_user(act)
    return project


def say(text: str) -> None:
    typer.echo(plain(text), err=True)


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'s' * (amount != 1)}"


def size(amount: int) -> str:
    return f"{amount / 1e6:,.1f} MB" if amount >= 1e5 else f"{amount / 1e3:.1f} kB"


def without_login(text: str) -> str:
    """The text without the user names and tokens in its URLs."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)
