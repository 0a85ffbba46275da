"""`${NAME}` in a site file, which keeps a password in the environment."""

import os
import re

from counter.core.errors import InputError


def with_variables(key: str, typed: str) -> str:
    """The value of the site file's `key`, with each variable filled in."""

    def variable(match: re.Match[str]) -> str:
        name = match[1] or match[2]
        if not os.environ.get(name):
            raise InputError(f"{key}: the environment variable {name} is not set")
        return os.environ[name]

    return re.sub(r"\$\{(\w+)\}|^\$(\w+)$", variable, typed)
