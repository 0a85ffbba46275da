"""Commands for the user to copy."""

import shlex
import subprocess
import sys


def command_line(*arguments: object) -> str:
    """`counter` with these arguments, quoted for this system's shell."""
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join  # cmd knows no single quotes
    return join(["counter", *map(str, arguments)])
