"""A user's home to run sandboxed commands in."""

import os
import sys
from pathlib import Path

from pipelines.sandboxes import Bubblewrap, Policy
from pipelines.system.supervisor import shell

OWN_PATH = f"{Path(sys.executable).parent}:{os.environ['PATH']}"


class Room:
    """A user's home, with a slot inside it."""

    def __init__(self, folder, supervisor):
        self.home, self.supervisor = folder / "home", supervisor
        self.sandbox = Bubblewrap()
        self.slot = self.home / "slots/0"
        self.workspace, self.log = self.slot / "workspace", folder / "log"
        self.workspace.mkdir(parents=True)

    def policy(self, path=(), env=None, scratch="scratch", **keys):
        (self.slot / scratch).mkdir(exist_ok=True)
        env = {"HOME": str(self.home), "PATH": ":".join([*map(str, path), OWN_PATH]), **(env or {})}
        return Policy(workspace=self.workspace, scratch=self.slot / scratch, env=env, **keys)

    def finish(self, argv, timeout=60, **keys):
        self.log.write_text("")
        return self.sandbox.run(argv, self.policy(**keys), self.supervisor, timeout=timeout, stdout=self.log)

    def run(self, command, **keys):
        self.finish(shell(command), **keys)
        return self.log.read_text().strip()

    def seen(self, *files, **keys):
        """Those that can be read and are not empty."""
        output = self.run("; ".join(f"grep -qs . '{file}' && echo '{file}'" for file in files), **keys)
        return [Path(line) for line in output.splitlines()]
