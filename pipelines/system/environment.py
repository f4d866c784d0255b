"""What a command may see of the user's environment."""

import os
import re

from pipelines.system.redaction import is_credential

# These name the results, the user's own checkout or leverlab's Prefect server.
HARNESS_NAME = re.compile(
    r"PREFECT_.*|DASK_.*|LEVERLAB_.*|OLDPWD|_|VIRTUAL_ENV|UV_PROJECT_ENVIRONMENT|GITHUB_(STEP_SUMMARY|OUTPUT|ENV|PATH)"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX)"
)
# These would have all trials build into one folder.
SHARED_OUTPUT = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "PYTHONPYCACHEPREFIX")


def user_environment() -> dict[str, str]:
    """For agents and `setup`, which may need the user's keys."""
    given = os.environ.items()
    return {name: value for name, value in given if not HARNESS_NAME.fullmatch(name) and name not in SHARED_OUTPUT}


def check_environment() -> dict[str, str]:
    """For checks, which run what an agent wrote."""
    return {name: value for name, value in user_environment().items() if not is_credential(name, value)}
