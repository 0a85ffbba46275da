"""Failures that reach the user as one line."""

from collections.abc import Iterable
from difflib import get_close_matches

from counter.core.passwords import scrubbed


class _Shown(Exception):
    """Its text may go to a terminal, a page or a file, so it never holds a password."""

    def __init__(self, message: str) -> None:
        super().__init__(scrubbed(message))


class InputError(_Shown, ValueError):
    """Something that the user gave cannot be used. Exit status 2."""


class RunError(_Shown, RuntimeError):
    """The input was sound but the work failed, as on a full disk. Exit status 1."""


def suggestion(word: str, valid: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest valid spelling, or else the choices."""
    choices = list(valid)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {', '.join(choices)}" if choices else "there is none to choose from"
