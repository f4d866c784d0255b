"""The places on a user's machine that the sandbox treats specially."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

SERVICE_SOCKETS = Path("/run")  # Docker's, D-Bus's and the like would act outside the sandbox
NAME_SERVERS = Path("/etc/resolv.conf")  # often a link into /run

# Every CLI's, since one reads another's skills, and their chat histories may hold the solution.
AGENT_FOLDERS = (
    ".agents",
    ".claude",
    ".claude.json",
    ".codex",
    ".gemini",
    ".opencode",
    ".config/opencode",
    ".local/share/opencode",
)
CREDENTIALS = (".ssh", ".gnupg", ".kube", ".docker", ".git-credentials", ".pypirc", ".config/gh")
CLOUD_LOGINS = (".aws", ".azure", ".config/gcloud")  # a CLI may need one to reach its model

# Safe to start empty. The variable moves each; the value is its usual place in the home folder.
CACHES = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm"}
MOVED_CACHES = ("UV_CACHE_DIR", "PIP_CACHE_DIR", "NPM_CONFIG_CACHE", "YARN_CACHE_FOLDER", "GOCACHE", "CCACHE_DIR")
# These hold installed packages, so read-only is better than empty.
PACKAGE_STORES = {
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "GOPATH": "go",
    "MAVEN_USER_HOME": ".m2",
    "PNPM_HOME": ".local/share/pnpm",
    "BUN_INSTALL": ".bun",
}


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def in_home(names: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    return [home(env) / name for name in names]


def temporary_folders(env: Mapping[str, str]) -> list[Path]:
    """Another experiment's workspaces may lie in any of these."""
    own = Path(tempfile.gettempdir())
    return [Path("/tmp"), Path("/var/tmp"), *([] if home(env).is_relative_to(own) else [own])]


def located(usual: Mapping[str, str], env: Mapping[str, str]) -> dict[str, Path]:
    return {name: Path(env.get(name) or home(env) / folder) for name, folder in usual.items()}


def caches(env: Mapping[str, str]) -> dict[str, Path]:
    return located(CACHES, env) | {name: Path(env[name]) for name in MOVED_CACHES if env.get(name)}


def fresh_caches(variables: Iterable[str], scratch: Path) -> dict[str, str]:
    return {name: str(scratch / "cache" / name.lower()) for name in variables}
