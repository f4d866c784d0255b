"""Switches on the hooks for Jest, Vitest, Mocha and `node --test`, which write to the journal."""

import json
from collections.abc import Mapping
from pathlib import Path


def variables(env: Mapping[str, str], hooks: Path) -> dict[str, str]:
    option = f"--require {json.dumps(str(hooks / 'node/preload.cjs'), ensure_ascii=False)}"
    return {"NODE_OPTIONS": f"{option} {env.get('NODE_OPTIONS', '')}".strip(), "LEVERLAB_NODE_OPTION": option}
