"""Print each dependency that users install, pinned to the floor that pyproject.toml states."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["transformers"], *extras["ray"]):
    if ">=" not in requirement:
        sys.exit(f"{requirement} states no floor")
    print(requirement.replace(">=", "=="))
