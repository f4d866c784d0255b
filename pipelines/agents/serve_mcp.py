"""Becomes an MCP server, with a copy of its output kept. A shell starts this, so it runs where commands do.

Its orders come encoded in one variable, which no CLI expands or filters.
This file runs as a script, so it imports nothing of ours.
"""

import base64
import json
import os
import subprocess
import sys

if __name__ == "__main__":
    orders = json.loads(base64.b64decode(os.environ.pop("LEVERLAB_SERVER")))
    os.dup2(os.open(orders["errors"], os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    copier = subprocess.Popen(["tee", "-a", orders["output"]], stdin=subprocess.PIPE, env={})
    assert copier.stdin
    os.dup2(copier.stdin.fileno(), 1)
    try:
        os.chdir(orders["cwd"])
        os.execvpe(orders["argv"][0], orders["argv"], {**os.environ, **orders["env"]})
    except OSError as error:
        sys.exit(f"{orders['argv'][0]}: {error.strerror}")
