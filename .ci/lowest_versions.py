"""Print the oldest version that pyproject.toml allows of each package that users install, as pins for pip."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in {*project["dependencies"], *extras["analysis"], *extras["dask"], *extras["files"]}:
    print(requirement.replace(">=", "=="))
