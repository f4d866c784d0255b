"""Commands, Prefect flows, workspaces, agents, levers, the store and experiment authoring."""

import sys
from pathlib import Path

# `python -m` puts the working directory first, where a project's own `conf` or `reports` would be taken for ours.
if sys.path[0] in ("", str(Path.cwd())) and Path.cwd() != Path(__file__).parent.parent:
    sys.path.append(sys.path.pop(0))
